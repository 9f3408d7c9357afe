"""The ends of the job's logs, and the kind of error that they end with. Their lines are for its owner alone."""

from __future__ import annotations

import os
import re
import shlex
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum

from .. import limits
from ..masking import mask_arguments
from ..probes.base import Probe, ProbeContext
from ..probes.files.search import Search
from ..probes.files.view import jobs_view, outputs_view
from ..probes.helper import keep_alive, run_helper
from ..probes.logs.reader import last_lines
from ..settings.common import LOG_FILES
from ..storage.codec import restore

_MOST_LOGS = 10  # of WatchdogLogFiles, those written last
_COMMAND_BYTES = 1000
_LAST_LINES = 5  # a few warnings may follow an error
_FRAME = re.compile(
    r'\s+(File ".*", line \d+|at [\w$.<>/]+ ?\(.*\)$|at .*:\d+:\d+\)?$|\.\.\. \d+ more$)|#\d+\s+0x[0-9a-f]+ '
)
_TRACEBACK = re.compile(
    r"Traceback \(most recent call last\)|Exception in thread |^goroutine \d+ \[|panicked at |^Backtrace|^Stacktrace:$"
)


class Ending(str, Enum):
    """A kind of error that a log can end with, in words of our own: its lines are private, and a reason is public."""

    OUT_OF_MEMORY = "an out-of-memory error"
    FULL_DISK = "an error about a full disk"
    CRASH = "the report of a crash"
    R_ERROR = "an error of R's"
    TRACEBACK = "a traceback"


_ENDINGS = (
    (Ending.OUT_OF_MEMORY, r"MemoryError|[Oo]ut of memory|bad_alloc|[Cc]annot allocate (memory|vector)|oom-kill"),
    (Ending.FULL_DISK, r"No space left on device|Disk quota exceeded"),
    (Ending.CRASH, r"Segmentation fault|SIGSEGV|Bus error|core dumped|terminate called|^Fatal Python error"),
    (Ending.R_ERROR, r"^Execution halted$"),
)


@dataclass
class Tail:
    path: str
    lines: list[str]
    mtime: float


class LogTailProbe(Probe[list[Tail], None]):
    """Reads the ends of stdout, stderr and WatchdogLogFiles, as far as they answer."""

    subject = "The ends of the job's logs"

    def __init__(self, local_only: bool) -> None:
        """`local_only` is for a job that already waits for a mount."""
        self._local_only = local_only

    def collect(self, context: ProbeContext, memory: None) -> list[Tail]:
        def work() -> Iterator[Tail]:
            read: set[tuple[int, int]] = set()
            context.local_only |= self._local_only
            outputs, logs = context.job.outputs, context.options[LOG_FILES] or []
            for view, names, is_glob in [(outputs_view(context), outputs, False), (jobs_view(context), logs, True)]:
                searches = {name: Search(view, context.job.user_log) for name in names}
                found = [(each, search) for name, search in searches.items() for each in search.files(name, is_glob)]
                for (path, status), search in sorted(found, key=lambda each: each[0][1].st_mtime)[-_MOST_LOGS:]:
                    if stat.S_ISREG(status.st_mode) and (status.st_dev, status.st_ino) not in read:
                        read.add((status.st_dev, status.st_ino))
                        with suppress(OSError):
                            lines = last_lines(view.open(path), limits.POST_MORTEM_LINES)
                            yield Tail(search.shown(path), lines, status.st_mtime)

        return restore(list[Tail], run_helper(context.folder, "tails", work, limits.SILENCE_SECONDS).values)


class CommandLineProbe(Probe[dict[str, str], None]):
    """Reads command lines, by pid. That can wait for a process in D state."""

    subject = "The job's command lines"

    def __init__(self, pids: list[int]) -> None:
        self._pids = pids

    def collect(self, context: ProbeContext, memory: None) -> dict[str, str]:
        def work() -> Iterator[list[str]]:
            for pid in self._pids:
                keep_alive()
                words = context.proc.read_all(f"{pid}/cmdline")[:_COMMAND_BYTES].rstrip(b"\0")
                yield [str(pid), shlex.join(mask_arguments(os.fsdecode(words).split("\0"))) if words else ""]

        answers = run_helper(context.folder, "command-lines", work, limits.SILENCE_SECONDS)
        return {pid: line for pid, line in restore(list[list[str]], answers.values)}  # noqa: C416


def ending_of(lines: list[str]) -> Ending | None:
    """Returns None for an ordinary end."""
    last = [line[:500] for line in lines if line.strip()][-_LAST_LINES:]
    for words, pattern in _ENDINGS:
        if any(re.search(pattern, line) for line in last):
            return words
    # Python puts the source line, a row of marks and a message of some lines after the last frame.
    unindented = [index for index, line in enumerate(lines) if line.strip() and not line[0].isspace()]
    start = unindented[-_LAST_LINES] if len(unindented) >= _LAST_LINES else 0
    ends = (line[:500] for line in lines[start:])
    is_traceback = any(_FRAME.match(_without_rank(line)) or _TRACEBACK.search(line) for line in ends)
    return Ending.TRACEBACK if is_traceback else None


def _without_rank(line: str) -> str:
    return re.sub(r"^\[\w+\]:", "", line)  # as PyTorch marks each line
