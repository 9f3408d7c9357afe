"""Dearer looks at what only a job's owner may read: the ends of its logs, and its command lines."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from .. import limits
from ..masking import mask_arguments
from ..settings.common import LOG_FILES
from ..storage.codec import restore
from .base import Probe, Scene
from .files.search import Search
from .files.view import View
from .files.views import jobs_view, outputs_view
from .helper import keep_alive, run_helper
from .logs.tidying import tidy

_MOST_LOGS = 10  # of WatchdogLogFiles, those written last
_TAIL_BYTES = 64 * 1024
_COMMAND_BYTES = 1000


@dataclass
class Tail:
    path: str
    lines: list[str]
    mtime: float


class Tails(Probe[list[Tail], None]):
    """Of stdout, stderr and WatchdogLogFiles, as far as they answer."""

    subject = "The ends of the job's logs"

    def __init__(self, local_only: bool) -> None:
        """`local_only` is for a job that already waits for a mount."""
        self._local_only = local_only

    def look(self, scene: Scene, memory: None) -> list[Tail]:
        def work() -> Iterator[Tail]:
            read: set[tuple[int, int]] = set()
            scene.local_only |= self._local_only
            outputs, logs = scene.job.outputs, scene.options[LOG_FILES] or []
            for view, names, is_glob in [(outputs_view(scene), outputs, False), (jobs_view(scene), logs, True)]:
                searches = {name: Search(view, scene.job.user_log) for name in names}
                found = [(each, search) for name, search in searches.items() for each in search.files(name, is_glob)]
                for (path, status), search in sorted(found, key=lambda each: each[0][1].st_mtime)[-_MOST_LOGS:]:
                    if stat.S_ISREG(status.st_mode) and (status.st_dev, status.st_ino) not in read:
                        read.add((status.st_dev, status.st_ino))
                        with suppress(OSError):
                            yield Tail(search.shown(path), _last_lines(view, path), status.st_mtime)

        return restore(list[Tail], run_helper(scene.folder, "tails", work, limits.SILENCE_SECONDS).values)


class CommandLines(Probe[dict[str, str], None]):
    """By pid. Reading one can wait for a process in D state."""

    subject = "The job's command lines"

    def __init__(self, pids: list[int]) -> None:
        self._pids = pids

    def look(self, scene: Scene, memory: None) -> dict[str, str]:
        def work() -> Iterator[list[str]]:
            import shlex

            for pid in self._pids:
                keep_alive()
                words = scene.proc.read_all(f"{pid}/cmdline")[:_COMMAND_BYTES].rstrip(b"\0")
                yield [str(pid), shlex.join(mask_arguments(os.fsdecode(words).split("\0"))) if words else ""]

        answers = run_helper(scene.folder, "command-lines", work, limits.SILENCE_SECONDS)
        return {pid: line for pid, line in restore(list[list[str]], answers.values)}  # noqa: C416


def _last_lines(view: View, path: str) -> list[str]:
    with open(view.open(path), "rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size  # a file of /proc has none, and may show us more than the job
        start = max(0, size - _TAIL_BYTES)
        data = os.pread(file.fileno(), size - start, start)
    # Of a meter that rewrites its line, the last state is kept.
    lines = [line.rstrip(b"\r").rpartition(b"\r")[2] for line in data.removesuffix(b"\n").split(b"\n")]
    whole = lines[1:] if start and lines[1:] else lines
    return tidy(b"\n".join(whole[-limits.POST_MORTEM_LINES :])).decode().split("\n")[:-1] if data else []
