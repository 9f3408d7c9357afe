"""The job's processes at one moment. These are stored, so a new field goes last and has a default."""

from dataclasses import dataclass, field
from typing import NamedTuple, Optional

from ...linux.orphans import PODMAN_PARTS, is_launcher
from ...linux.procfs import DENIED
from ..network.flows import Flow


class Process(NamedTuple):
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
    written: int  # bytes, its ended threads and children included, as for the next three; or DENIED
    read: int = DENIED
    fetched: int = DENIED  # from storage
    dirtied: int = DENIED  # for storage
    major_faults: int = 0
    cancelled: int = DENIED  # of the dirtied bytes, those that it dropped before they were stored


class Thread(NamedTuple):
    tid: int
    pid: int
    state: str
    runtime: int
    switches: int
    user: int
    system: int
    read: int  # bytes, or DENIED
    written: int = DENIED
    writes: int = DENIED  # calls
    wakes: int = DENIED
    serves_jvm: int = 0  # it compiles, collects garbage or keeps a JVM's timers


@dataclass(eq=False, repr=False)
class OpenFiles:
    """What the job's processes have open. Each value is a link under /proc that leads there."""

    files: dict[str, str] = field(default_factory=dict)  # open for writing, by path
    sockets: dict[str, str] = field(default_factory=dict)  # by inode
    folders: dict[str, str] = field(default_factory=dict)  # current folders, by path
    complete: bool = True
    excess: str = ""  # which limit it is past, if not
    misses_sockets: bool = False
    # Of the processes that have just run, those that can write to something other than a file or themselves:
    with_outlet: list[int] = field(default_factory=list)
    with_eventfd: list[int] = field(default_factory=list)
    programs: dict[str, str] = field(default_factory=dict)  # the public name of each that has just run, by pid


@dataclass(eq=False, repr=False)
class JobSample:
    """The job's processes at one tick, oldest first."""

    processes: list[Process] = field(default_factory=list)
    threads: list[Thread] = field(default_factory=list)
    cgroup_cpu: Optional[float] = None  # seconds, where the job has a cgroup of its own
    holdings: OpenFiles = field(default_factory=OpenFiles)
    tcp: Optional[dict[str, int]] = field(default_factory=dict)  # payload by socket; None where it cannot be counted
    last_pid: int = 0  # the newest pid on the machine when the sample began
    flows: dict[str, Flow] = field(default_factory=dict)  # of the sockets whose peer is outside the job
    peers: dict[str, str] = field(default_factory=dict)  # their addresses
    monitors: list[int] = field(default_factory=list)  # pids


def runtime_pids(sample: JobSample) -> set[int]:
    """Returns the processes of a container's runtime: they wake by themselves, and may be root's."""
    named = [process for process in sample.processes if is_launcher(process.name)]
    parents = {process.parent for process in sample.processes} if named else set()
    return {each.pid for each in named if each.pid in parents or "fuse" in each.name or each.name in PODMAN_PARTS}


def podman_payloads(sample: JobSample) -> list[int]:
    """Returns the first process of each podman container that is in sight."""
    monitors = {process.pid for process in sample.processes if process.name == "conmon"}
    return [it.pid for it in sample.processes if it.parent in monitors and it.name != "podman" and it.state != "Z"]
