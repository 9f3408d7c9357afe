"""The files whose changes are no sign: those of monitors, and those that WatchdogIgnore names. Only helpers call it."""

from __future__ import annotations

from ...settings.common import IGNORE
from ..base import ProbeContext
from ..processes.open_files import may_show_life
from ..processes.probe import ProcessProbe
from .digests import FileStatus, open_files
from .search import Search
from .view import View

_PRMONS = ("*.json_snapshot", "*.json_tmp")  # it replaces these at each sample, and does not hold them


def named_files(context: ProbeContext, view: View) -> list[FileStatus]:
    searches = (Search(view, context.job.user_log).files(name) for name in context.options[IGNORE] or ())
    return [FileStatus(path, path, status) for search in searches for path, status in search]


def monitors_files(context: ProbeContext, view: View) -> list[FileStatus]:
    """Returns what monitors hold open for writing, unless another process that holds it has written, as to stderr."""
    proc, reading = context.proc, context.seen.find(ProcessProbe)
    if not (reading and reading.sample and reading.before and (monitors := reading.sample.monitors)):
        return []

    def held_by(pids: list[int]) -> dict[str, str]:
        files = ((pid, *it) for pid in pids for it in proc.descriptors(pid).items() if may_show_life(it[1]))
        return {path: f"{pid}/fd/{number}" for pid, number, path in files if proc.is_for_writing(pid, number)}

    earlier, processes = {each.pid: each.written for each in reading.before.processes}, reading.sample.processes
    shared = held_by([it.pid for it in processes if it.pid not in monitors and it.written != earlier.get(it.pid, 0)])
    theirs = {path: link for path, link in held_by(monitors).items() if path not in shared}
    found = open_files(proc, view, theirs).statuses
    for name in _PRMONS if any(each.name == "prmon" and each.pid in monitors for each in processes) else ():
        found += [FileStatus(path, path, status) for path, status in Search(view, "").files(name)]
    return found


def inodes_of(files: list[FileStatus]) -> set[str]:
    return {str(each.status.st_ino) for each in files}
