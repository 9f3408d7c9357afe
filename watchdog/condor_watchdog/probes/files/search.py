"""Expands a file, folder or glob into the files that it stands for."""

from __future__ import annotations

import errno
import os
import re
import stat
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from ... import limits
from ...settings.paths import Unset, expand_braces, expand_variables, variables_in, words_of
from ...text import error_text, shorten_path
from ..helper import keep_alive
from .view import View

Found = Iterator[tuple[str, os.stat_result]]

# These change while the job does nothing.
_NOT_THE_JOBS = (
    ".condor_", ".watchdog_pause", ".job.ad", ".machine.ad", ".update.ad", ".status.ad", ".execution_overlay.ad",
    ".chirp.config", ".docker_", ".starter.log", "hsperfdata_",
)  # fmt: skip
_SENT_HOME = re.compile(r"watchdog\.\d+\.\d+(-\d+|\.txt(\.tmp)?)?")
_MISSING = (errno.ENOENT, errno.ENOTDIR)


class _Entry(NamedTuple):
    name: str
    is_folder: bool


class Search:
    """The search for one name. `unavailable` tells why it may have left something out."""

    def __init__(self, view: View, user_log: str, follow_links: bool = True) -> None:
        self.unavailable = ""
        self._view = view
        self._user_log = user_log
        self._follow_links = follow_links
        self._typed = ""  # the name, where it has a variable
        self._entries = 0
        self._visited: set[str] = set()

    @property
    def is_cut_short(self) -> bool:
        return self._entries > limits.FOLDER_ENTRIES

    def files(self, name: str, is_glob: bool = True) -> Found:
        """Yields each file with its real path in the job's view. `is_glob` is for a name that a person has typed."""
        matches = self._matches(name, is_glob)
        if is_glob and not (matches or self.unavailable or self._folder_has_that_name(name)):
            meant = self._expand(name)
            self._typed = name if variables_in(name) or " ~" in name else ""
            by_name = {each: self._matches(each, is_glob) if each != name else [] for each in meant}
            matches = [match for found in by_name.values() for match in found]
            if matches and _may_be_one_name(name, [each for each in meant if not by_name[each]]):
                self._miss(name, "this could be one name or several: put commas between names")
                return
        for match in matches:
            yield from self._descend(*match)

    def shown(self, path: str) -> str:
        """Returns how a path that was found may be published. The value of a variable is the job's secret."""
        return self._typed or os.path.normpath(path)

    def _matches(self, name: str, is_glob: bool) -> list[tuple[str, os.stat_result]]:
        matches = []
        may_be_many = "{" in name or any(map(str.isspace, name))
        ignored = (*_MISSING, errno.ENAMETOOLONG) if may_be_many else _MISSING
        for start in self._view.starts(name):
            found = list(self._resolve(f"{start}/{name.lstrip('/')}", ignored))  # brackets may well be no glob
            if not found and is_glob and _has_wildcard(name):
                found = list(self._glob(start or "/", [part for part in name.split("/") if part]))
            matches += found
        return matches

    def _folder_has_that_name(self, name: str) -> bool:
        """Returns whether a blank is part of a folder's name, as in `run 2/out` before the file has come."""
        found = re.fullmatch(r"(.*[\s$~{][^/]*)/[^\s$~{]*", name)
        return found is not None and bool(self._matches(found[1], is_glob=False))

    def _expand(self, name: str) -> list[str]:
        meant = []
        for word in (each for typed in words_of(name) for each in expand_braces(typed)):
            try:
                meant.append(expand_variables(word, self._view.variables))
            except Unset as unset:
                self._miss(word, f"{unset} is not set in the job's environment")
        return list(filter(None, meant))

    def _resolve(self, path: str, ignored: tuple[int, ...] = _MISSING) -> Found:
        try:
            yield self._view.resolve(path)
        except OSError as error:
            if error.errno not in ignored:
                self._miss(path, error_text(error))

    def _glob(self, folder: str, parts: list[str]) -> Found:
        if not parts:
            yield from self._resolve(folder, (*_MISSING, errno.ELOOP))
        elif not _has_wildcard(parts[0]):
            yield from self._glob(f"{folder}/{parts[0]}", parts[1:])
        else:
            if parts[0] == "**":
                yield from self._glob(folder, parts[1:])
            for real, _ in self._resolve(folder, (*_MISSING, errno.ELOOP)):
                for entry in self._list(real):
                    if entry.name.startswith(".") and not parts[0].startswith("."):
                        continue
                    if parts[0] != "**":
                        if fnmatchcase(entry.name, parts[0]):
                            yield from self._glob(f"{real}/{entry.name}", parts[1:])
                    elif entry.is_folder:
                        yield from self._glob(f"{real}/{entry.name}", parts)

    def _descend(self, top: str, top_status: os.stat_result) -> Found:
        pending = [(top, top_status)]
        while pending:
            path, status = pending.pop()
            if path in self._visited:
                continue
            self._visited.add(path)
            if not stat.S_ISDIR(status.st_mode):
                yield path, status
                continue
            for entry in self._list(path):
                pending += self._look_at(os.path.join(path, entry.name))

    def _look_at(self, path: str) -> Found:
        keep_alive()
        try:
            status = self._view.lstat(path)
        except OSError as error:
            if error.errno not in _MISSING:
                self._miss(path, error_text(error))
            return
        if self._follow_links and stat.S_ISLNK(status.st_mode):
            yield from self._resolve(path, (*_MISSING, errno.ELOOP))
        else:
            yield path, status

    def _list(self, folder: str) -> list[_Entry]:
        entries = []
        try:
            with self._view.scandir(folder) as listing:
                for entry in listing:
                    if entry.name.startswith(_NOT_THE_JOBS) or is_written_at_home(entry.name, self._user_log):
                        continue
                    self._entries += 1
                    if self._entries > limits.FOLDER_ENTRIES:
                        self._miss(folder, f"the search stops at {limits.FOLDER_ENTRIES} entries")
                        break
                    keep_alive()
                    entries.append(_Entry(entry.name, entry.is_dir(follow_symlinks=False)))
        except OSError as error:
            if error.errno not in _MISSING:
                self._miss(folder, error_text(error))
        return entries

    def _miss(self, path: str, why: str) -> None:
        self.unavailable = self.unavailable or f"{shorten_path(self.shown(path))}: {why}"


def is_htcondors(name: str) -> bool:
    """Returns whether a name at the top of a sandbox is HTCondor's own or ours."""
    return name.startswith((*_NOT_THE_JOBS, "_condor_std"))


def is_written_at_home(name: str, user_log: str) -> bool:
    """Returns whether the access point writes it for HTCondor or us. A job without file transfer works beside those."""
    return name == user_log or (name.startswith("watchdog.") and bool(_SENT_HOME.fullmatch(name)))


def _has_wildcard(name: str) -> bool:
    return "*" in name or "?" in name or "[" in name


def _may_be_one_name(name: str, missing: list[str]) -> bool:
    """Returns whether a name such as `my run.log` may be one, since nothing is called `my`."""
    *firsts, last = words_of(name)
    return "." in last and any(word in missing and not re.search(r"[.*?]", word) for word in firsts)
