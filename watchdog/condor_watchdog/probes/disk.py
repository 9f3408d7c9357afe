"""All that a tick wants from file systems, fetched by one helper, with a way on when a mount does not answer."""

from __future__ import annotations

from ..linux.mounts import is_inside
from ..records import Record, restore
from ..samples import FileNews, Holdings, LogNews
from . import files
from .files import Digests
from .helper import run_helper
from .logs import LogLook, LogMemory, note_sizes, read_logs
from .view import View

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from ..condor.job import Job
    from ..folder import StateFolder
    from ..linux.proc import Proc
    from ..settings import Settings

_SUBJECTS = {
    "scratch": "The scratch folder",
    "output": "The job's output",
    "open": "A file that the job has open",
    "watched": "WatchdogFiles",
}


class DiskMemory(Record):
    digests: dict[str, dict[str, int]] = {}  # by group and name
    newest_mtime: int | None = None
    logs: LogMemory = LogMemory()


class DiskProbe:
    def __init__(self, proc: Proc, job: Job, settings: Settings, folder: StateFolder, view: View) -> None:
        self._proc = proc
        self._job = job
        self._settings = settings
        self._folder = folder
        self._view = view
        self._own_view = View(proc, 0, [job.iwd])  # the starter opened stdout and stderr in this one
        self._log_view = view if settings.log_files else self._own_view

    def before_start(self, memory: DiskMemory) -> None:
        answers, _ = self._run({"logs": lambda: note_sizes(self._own_view, self._job, self._settings)})
        if answers:
            memory.logs = restore(LogMemory, answers["logs"])

    def look(self, holdings: Holdings, started: float | None, memory: DiskMemory) -> tuple[FileNews, LogNews]:
        job, settings = self._job, self._settings
        seeks_life = "stall" in settings.rules or "loop" in settings.rules
        tasks: dict[str, Callable[[], object]] = {
            "scratch": lambda: files.scratch_folder(self._own_view, job, seeks_life)
        }
        if seeks_life:
            held = {path: link for path, link in holdings.files.items() if path not in job.shared_files}
            tasks["output"] = lambda: files.output_files(self._own_view, job)
            tasks["open"] = lambda: files.open_files(self._proc, self._view, held)
        if settings.files:
            tasks["watched"] = lambda: files.watched_files(self._view, job, settings.files)
        if settings.reads_logs:  # last, since a slow pattern may use up the helper's time
            tasks["logs"] = lambda: read_logs(self._log_view, job, settings, memory.logs, started)
        answers, failure = self._run(tasks)

        news = FileNews(writes_unseen=job.output_hidden or not holdings.complete or self._works_outside(holdings))
        for group in (group for group in tasks if group != "logs"):
            digests = restore(Digests, answers[group]) if group in answers else Digests(unseen=failure)
            self._compare(group, digests, memory, news)
        news.newest_mtime = memory.newest_mtime
        if "logs" not in answers:
            return news, LogNews(unseen=f"a log: {failure}", readable=False) if "logs" in tasks else LogNews()
        look = restore(LogLook, answers["logs"])
        memory.logs = look.memory
        return news, look.news

    def _works_outside(self, holdings: Holdings) -> bool:
        names = self._view.scratch_names
        return not all(any(is_inside(folder, name) for name in names) for folder in holdings.folders)

    def _compare(self, group: str, digests: Digests, memory: DiskMemory, news: FileNews) -> None:
        before = memory.digests.get(group)
        changed = before is not None and any(before.get(name) != digest for name, digest in digests.by_name.items())
        # What did not answer keeps its last digest, so that a change shows once it does.
        keeps = before if before and digests.unseen and len(before) <= 2 * len(digests.by_name) + 1000 else {}
        memory.digests[group] = {**keeps, **digests.by_name}
        news.any_changed |= changed
        news.paused |= digests.paused
        news.writes_unseen |= digests.incomplete or bool(digests.unseen)
        if group == "watched":
            news.watched_changed, news.watched_unseen = changed, digests.unseen
            if digests.newest_mtime is not None or not digests.unseen:
                memory.newest_mtime = digests.newest_mtime
        if digests.unseen:
            news.problems.append(f"{_SUBJECTS[group]} went unseen: {digests.unseen}")

    def _run(self, tasks: dict[str, Callable[[], object]]) -> tuple[dict[str, Any], str]:
        """The answers, and why any is missing."""
        first = run_helper(self._folder, "files", lambda: (task() for task in tasks.values()))
        answers = dict(zip(tasks, first.values))
        if not first.blocked:
            return answers, first.failure
        # A second helper could get stuck like the first, so it keeps to the local file systems.
        rest = [name for name in tasks if name not in answers]

        def local_only() -> Iterator[object]:
            self._view.avoid_remote_mounts()
            self._own_view.avoid_remote_mounts()
            return (tasks[name]() for name in rest)

        second = run_helper(self._folder, "local-files", local_only)
        return {**answers, **dict(zip(rest, second.values))}, second.failure
