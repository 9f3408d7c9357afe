"""Digests of the job's files, which change when any mtime, size or inode does. Only helpers call these."""

from __future__ import annotations

import os
import stat
from typing import NamedTuple

from ...condor.job import Job
from ...linux.proc import Proc
from ...text import cause, shorten_path
from ..helper import keep_alive
from .search import Search
from .view import View


class Sighting(NamedTuple):
    name: str
    link: str  # by which the view can open it
    status: os.stat_result


class Digests:
    """Of one group of files."""

    def __init__(self) -> None:
        self.by_name: dict[str, int] = {}  # without the names that could not be seen at all
        self.sightings: list[Sighting] = []
        self.newest_mtime: int | None = None
        self.unseen = ""
        self.incomplete = False  # for an ordinary reason, which is no problem to report

    def compare(self, before: dict[str, int] | None) -> tuple[bool, dict[str, int]]:
        """Whether anything has changed, and what to remember."""
        changed = before is not None and any(before.get(name) != each for name, each in self.by_name.items())
        # What did not answer keeps its last digest, so that a change shows once it does.
        keeps = before if before and self.unseen and len(before) <= 2 * len(self.by_name) + 1000 else {}
        return changed, {**keeps, **self.by_name}


def digest(status: os.stat_result) -> int:
    return hash((status.st_ino, status.st_size, status.st_mtime_ns))


def _add(digests: Digests, search: Search, name: str, is_glob: bool = True) -> None:
    total = 0
    for path, status in search.files(name, is_glob):
        digests.sightings.append(Sighting(path, path, status))
        total += digest(status)
        newest = digests.newest_mtime
        digests.newest_mtime = int(status.st_mtime if newest is None else max(newest, status.st_mtime))
    if total or not search.unseen:
        digests.by_name[name] = total % 2**53
    digests.unseen = digests.unseen or search.unseen


def watched_files(view: View, job: Job, names: list[str]) -> Digests:
    digests = Digests()
    for name in names:
        _add(digests, Search(view, job.user_log), name)
    return digests


def scratch_folder(view: View, job: Job) -> Digests:
    digests = Digests()
    try:
        view.check(job.scratch)
    except OSError as error:
        digests.unseen = f"{shorten_path(job.scratch)}: {cause(error)}"
    else:
        search = Search(view, job.user_log, follow_links=False)
        _add(digests, search, job.scratch, is_glob=False)
        digests.incomplete, digests.unseen = bool(digests.unseen), digests.unseen if search.is_cut_short else ""
    return digests


def output_files(view: View, job: Job) -> Digests:
    digests = Digests()
    for path in job.outputs:
        try:
            real, status = view.resolve(path)
        except FileNotFoundError:
            digests.incomplete = True  # the job may write on to a file that has lost its name
        except OSError as error:
            digests.unseen = f"{shorten_path(path)}: {cause(error)}"
        else:
            if stat.S_ISREG(status.st_mode):
                digests.by_name[path] = digest(status)
                digests.sightings.append(Sighting(path, real, status))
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
            digests.unseen = digests.unseen or f"{shorten_path(path)}: {cause(error)}"
        else:
            if stat.S_ISREG(status.st_mode):
                digests.by_name[path] = digest(status)
                digests.sightings.append(Sighting(path, link, status))
    return digests
