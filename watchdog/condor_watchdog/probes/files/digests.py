"""Whether a file has changed: digests of mtime, size and inode, and growth told from any other change.

Only helpers call these.
"""

from __future__ import annotations

import os
import stat
import time
from dataclasses import dataclass, field
from typing import NamedTuple, Optional

from ... import limits
from ...condor.job import Job
from ...linux.mounts import is_full
from ...linux.procfs import PAGE_BYTES, Proc
from ...text import error_text, shorten_path
from ..helper import keep_alive
from .search import Search
from .view import View

_LOCK_NAMES = ("lock", ".lck", ".pid", "pidfile")


class FileStatus(NamedTuple):
    name: str
    link: str  # by which the view can open it
    status: os.stat_result


class Digests:
    """The digests of one group of files."""

    def __init__(self) -> None:
        self.by_name: dict[str, int] = {}  # without the names that could not be seen at all
        self.statuses: list[FileStatus] = []
        self.newest_mtime: int | None = None
        self.unavailable = ""
        self.incomplete = False  # for an ordinary reason, which is no problem to report

    def compare(self, before: dict[str, int] | None) -> tuple[bool, dict[str, int]]:
        """Returns whether anything has changed, and what to remember."""
        changed = before is not None and any(before.get(name) != each for name, each in self.by_name.items())
        # What did not answer keeps its last digest, so that a change shows once it does.
        keeps = before if before and self.unavailable and len(before) <= 2 * len(self.by_name) + 1000 else {}
        return changed, {**keeps, **self.by_name}


def digest(status: os.stat_result) -> int:
    return hash((status.st_ino, status.st_size, status.st_mtime_ns))


def _add_digests(digests: Digests, search: Search, name: str, is_glob: bool = True) -> None:
    total = 0
    for path, status in search.files(name, is_glob):
        digests.statuses.append(FileStatus(path, path, status))
        total += digest(status)
        newest = digests.newest_mtime
        digests.newest_mtime = int(status.st_mtime if newest is None else max(newest, status.st_mtime))
    if total or not search.unavailable:
        digests.by_name[name] = total % 2**53
    digests.unavailable = digests.unavailable or search.unavailable


def watched_files(view: View, job: Job, names: list[str]) -> Digests:
    digests = Digests()
    for name in names:
        _add_digests(digests, Search(view, job.user_log), name)
    return digests


def scratch_folder(view: View, job: Job) -> Digests:
    digests = Digests()
    try:
        view.check(job.scratch)
    except OSError as error:
        digests.unavailable = f"{shorten_path(job.scratch)}: {error_text(error)}"
    else:
        search = Search(view, job.user_log, follow_links=False)
        _add_digests(digests, search, job.scratch, is_glob=False)
        digests.incomplete = bool(digests.unavailable)
        digests.unavailable = digests.unavailable if search.is_cut_short else ""
    return digests


def output_files(view: View, job: Job) -> Digests:
    digests = Digests()
    for path in job.outputs:
        try:
            real, status = view.resolve(path)
        except FileNotFoundError:
            digests.incomplete = True  # the job may write on to a file that has lost its name
        except OSError as error:
            digests.unavailable = f"{shorten_path(path)}: {error_text(error)}"
        else:
            if stat.S_ISREG(status.st_mode):
                digests.by_name[path] = digest(status)
                digests.statuses.append(FileStatus(path, real, status))
            else:
                digests.incomplete = True
    return digests


def open_files(proc: Proc, view: View, links: dict[str, str]) -> Digests:
    digests = Digests()
    for path, link in links.items():
        keep_alive()
        try:
            view.check(path)
            status = os.stat(f"{proc.root}/{link}")
        except (FileNotFoundError, ProcessLookupError, PermissionError):
            continue  # closed meanwhile
        except OSError as error:
            digests.unavailable = digests.unavailable or f"{shorten_path(path)}: {error_text(error)}"
        else:
            if stat.S_ISREG(status.st_mode):
                digests.by_name[path] = digest(status)
                digests.statuses.append(FileStatus(path, link, status))
    return digests


class Growth(NamedTuple):
    name: str
    link: str  # by which the view can open it
    inode: str
    start: int
    end: int
    since: int  # the epoch time of the write before these
    until: int = 0  # and of the last of them


@dataclass(eq=False, repr=False)
class FileChanges:
    grown: list[Growth] = field(default_factory=list)
    touched: bool = False  # only the time of a lock file has moved
    otherwise: bool = False
    are_too_many: bool = False  # more files keep changing than are followed
    emptied: list[str] = field(default_factory=list)  # the links to deleted files that were written, and stay empty
    ignored: dict[str, int] = field(default_factory=dict)  # by inode, the most bytes that such a change took


@dataclass(eq=False, repr=False)
class RecentFiles:
    """The size and mtime of the files written last, by inode, and one digest for all the others."""

    stamps: dict[str, list[int]] = field(default_factory=dict)
    rest: Optional[int] = None
    count: int = 0
    ignored: dict[str, bool] = field(default_factory=dict)  # of the stamps, with whether each was ever written anew

    def update(self, statuses: list[FileStatus], view: View, seconds: float, ignored: set[str]) -> FileChanges:
        """Returns what has happened to the files in the last so many seconds."""
        files = {str(each.status.st_ino): each for each in reversed(statuses)}
        has_lost = not self.stamps.keys() - self.ignored.keys() <= files.keys()
        changes = FileChanges(otherwise=self._rest(files, ignored) != self.rest or has_lost)
        changes.ignored = self._ignored_changes({inode: files[inode].status for inode in ignored}, seconds)
        if changes.otherwise and len(files) == self.count:
            since = time.time() - max(seconds, 60)
            changes.are_too_many = sum(each.status.st_mtime > since for each in files.values()) > limits.GROWING_FILES
        for inode in sorted(self.stamps.keys() & files.keys() - ignored, key=lambda inode: files[inode].name):
            (name, link, status), (size, mtime) = files[inode], self.stamps[inode]
            if status.st_size > size:
                times = mtime // 10**9, int(status.st_mtime)
                changes.grown.append(Growth(name, link, inode, size, status.st_size, *times))
            elif status.st_size < size:
                changes.otherwise = True
            elif status.st_mtime_ns != mtime and not (size or status.st_nlink):
                changes.emptied.append(link)  # so GNU parallel finds out each second whether its disk is full
            elif status.st_mtime_ns != mtime and not _is_on_full_disk(view, link):
                is_lock = not size or name.lower().endswith(_LOCK_NAMES)
                changes.touched, changes.otherwise = changes.touched or is_lock, changes.otherwise or not is_lock
        newest = sorted(files, key=lambda inode: -files[inode].status.st_ctime_ns)[: limits.GROWING_FILES]
        self.stamps = {inode: [files[inode].status.st_size, files[inode].status.st_mtime_ns] for inode in newest}
        self.rest, self.count = self._rest(files, ignored), len(files)
        self.ignored = {inode: self.ignored.get(inode, False) for inode in ignored.intersection(newest)}
        return changes

    def _rest(self, files: dict[str, FileStatus], ignored: set[str]) -> int:
        return sum(digest(files[inode].status) for inode in files.keys() - self.stamps.keys() - ignored) % 2**53

    def _ignored_changes(self, files: dict[str, os.stat_result], seconds: float) -> dict[str, int]:
        """Returns what each has gained; or for one that is written anew, what it takes to do so each second."""
        found = {}
        for inode, status in files.items():
            size, mtime = self.stamps.get(inode, (status.st_size, 0))
            if status.st_mtime_ns == mtime or (not mtime and status.st_mtime < time.time() - seconds):
                continue
            is_rewritten = self.ignored.get(inode) or status.st_size <= size
            anew = int((status.st_size + PAGE_BYTES) * max(1, seconds))
            found[inode] = anew if is_rewritten else status.st_size - size
            self.ignored[inode] = is_rewritten and inode in self.stamps
        return found


def _is_on_full_disk(view: View, link: str) -> bool:
    """Returns whether the file's disk is full. A write that fails for lack of space still moves the mtime."""
    try:
        with open(view.open(link), "rb", buffering=0) as file:
            return is_full(os.fstatvfs(file.fileno()))
    except OSError:
        return False
