"""The plain data that probes return and rules read."""

from __future__ import annotations

from .records import Record, Row

TICKS_PER_SECOND = 100  # USER_HZ, the unit of CPU times in /proc on every supported machine
DENIED = -1


class Process(Row):
    pid: int
    parent: int
    started: int  # ticks since boot; with the pid it tells a process from any other
    name: str
    state: str
    cpu: int
    child_cpu: int  # of the children that it has waited for
    faults: int
    child_faults: int
    ignores_children: int  # SIGCHLD is ignored, so their CPU is lost
    written: int  # bytes, its ended threads and children included; or DENIED


class Thread(Row):
    tid: int
    pid: int
    state: str
    runtime: int
    switches: int
    user: int
    system: int
    read: int  # bytes, or DENIED


class Holdings(Record):
    """What the job's processes have open. Each value is a link under /proc that leads there."""

    files: dict[str, str] = {}  # open for writing, by path
    sockets: dict[str, str] = {}  # by inode
    folders: dict[str, str] = {}  # current folders, by path
    complete: bool = True


class JobSample(Record):
    """The job's processes at one tick, oldest first."""

    processes: list[Process] = []
    threads: list[Thread] = []
    cgroup_cpu: float | None = None  # seconds, where the job has a cgroup of its own
    holdings: Holdings = Holdings()
    tcp: dict[str, int] | None = {}  # payload bytes by socket; None where they cannot be counted
    last_pid: int = 0  # the newest pid on the machine when the sample began


class FileNews(Record):
    """What has become of the job's files since the last tick."""

    watched_changed: bool = False
    watched_unseen: str = ""
    newest_mtime: int | None = None
    any_changed: bool = False  # watched, output, open for writing or in the scratch folder
    writes_unseen: bool = False  # the job may write where nobody looked
    paused: bool = False
    problems: list[str] = []


class LogNews(Record):
    """What the job has logged since the last tick."""

    grew: bool = False
    error: str | None = None  # the first line that matched
    done: str | None = None
    match: str | None = None  # the last line that matched either
    started: bool = False
    progressed: bool = False
    progress_line: str | None = None
    progress_value: str | None = None
    repeated_line: str | None = None  # the logs end in this line, over and over
    unseen: str = ""
    readable: bool = True  # false where no log at all could be read


class CallNews(Record):
    """The waiting threads whose call matches the user's pattern."""

    lines: dict[str, str] = {}  # by tid
    unseen: str = ""


class TracedCall(Record):
    name: str
    line: str
    result: int


class Trace(Record):
    calls: dict[str, list[TracedCall]] = {}  # by tid
    names: dict[str, str] = {}  # of each thread's process, with its pid
    denied: str = ""
