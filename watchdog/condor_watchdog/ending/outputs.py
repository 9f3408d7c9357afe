"""Readies a sandbox for its transfer: no output may fail it, and none may overwrite an input. Only helpers call this.

HTCondor skips a Unix socket, where a missing file would fail the transfer and a named pipe would hang it.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from ..condor.job import Job
from ..linux.files import FileTree
from ..linux.mounts import is_inside
from ..probes.files.search import is_htcondors
from ..probes.helper import keep_alive
from . import eligibility

UNFINISHED = ".unfinished"


@dataclass
class Outputs:
    """By their names in the sandbox."""

    sent: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # or of a kind that cannot be sent
    changed_inputs: list[str] = field(default_factory=list)
    unchanged_inputs: list[str] = field(default_factory=list)


class Sandbox:
    def __init__(self, job: Job, starter_began: float, job_began: float) -> None:
        """The inputs have arrived between those two epoch times."""
        self._job, self._arrival = job, (starter_began, job_began)
        self._tree = FileTree(job.scratch)
        self._declared = eligibility.declared_outputs(job.ad)
        self._inputs = eligibility.input_paths(job.ad)
        self._remaps = eligibility.remaps(job.ad)

    def survey(self) -> Outputs:
        """Returns what a transfer would meet, and changes nothing."""
        outputs = Outputs()
        for name, status, home in self._entries():
            if status is not None and stat.S_ISSOCK(status.st_mode):
                continue
            if status is None or not stat.S_ISREG(status.st_mode):
                outputs.missing.append(name)
            elif any(is_inside(home, each) for each in self._inputs) and not name.endswith(UNFINISHED):
                (outputs.changed_inputs if self._is_changed(status) else outputs.unchanged_inputs).append(name)
            elif self._declared is not None or self._is_changed(status):
                outputs.sent.append(name)
        return outputs

    def prepare(self) -> Outputs:
        """Does what the survey calls for. It may be called again and again."""
        outputs = self.survey()
        for name in outputs.changed_inputs:
            with suppress(OSError):
                self._keep_copy(name)
        for name in outputs.changed_inputs + outputs.missing:
            with suppress(OSError):
                self._put_socket(name)
        # The job may still write as it ends. A declared file would take this mode home, so those are only watched.
        for name in outputs.unchanged_inputs if self._declared is None else ():
            with suppress(OSError), open(self._tree.open("/" + name), "rb") as file:
                os.fchmod(file.fileno(), os.fstat(file.fileno()).st_mode & 0o555)
        return outputs

    def _entries(self) -> Iterator[tuple[str, os.stat_result | None, str]]:
        """Yields each file that may be sent, its status if it is there, and where it would arrive."""
        ad = self._job.ad
        if self._declared is None:
            program = os.path.basename(ad.string("OrigCmd") or ad.string("Cmd"))
            for name in self._list(""):
                status = self._status(name)
                if not (is_htcondors(name) or name == program or (status and stat.S_ISDIR(status.st_mode))):
                    yield name, status, self._home(name)
        for entry in self._declared or ():
            name = os.path.normpath(entry)
            if os.path.isabs(name) or name.startswith(".."):
                raise ValueError(f"{entry} is outside the sandbox")
            at_home = (
                name if ad.flag("PreserveRelativePaths") else "" if entry.endswith("/") else os.path.basename(name)
            )
            yield from self._descend("" if name == "." else name, at_home)

    def _descend(self, name: str, at_home: str) -> Iterator[tuple[str, os.stat_result | None, str]]:
        status = self._status(name)
        if status and stat.S_ISDIR(self._tree.lstat("/" + name).st_mode):
            for child in self._list(name):
                if name or not is_htcondors(child):
                    yield from self._descend(os.path.join(name, child), os.path.join(at_home, child))
        else:
            yield name, status, self._home(at_home)

    def _home(self, name: str) -> str:
        return eligibility.home_path(self._job.ad, self._remaps.get(name, name))

    def _list(self, folder: str) -> list[str]:
        with self._tree.scandir("/" + folder) as listing:
            return sorted(entry.name for entry in listing)

    def _status(self, name: str) -> os.stat_result | None:
        """Returns the status of what the starter would send: it follows a link."""
        keep_alive()
        path = os.path.join(self._job.scratch, name)
        try:
            return os.stat(path) if os.access(path, os.R_OK) else None
        except OSError:
            return None

    def _is_changed(self, status: os.stat_result) -> bool:
        first, last = self._arrival
        # A file that was moved into an input's place keeps its mtime. A mere chmod, the job's or ours, is no change.
        was_replaced = status.st_ctime >= last and status.st_mode & 0o300 == 0o200
        return was_replaced or not first <= status.st_mtime < last

    def _keep_copy(self, name: str) -> None:
        folder, own = self._tree.folder_of("/" + name)
        with suppress(FileNotFoundError):
            os.unlink(own + UNFINISHED, dir_fd=folder)
        os.link(own, own + UNFINISHED, src_dir_fd=folder, dst_dir_fd=folder, follow_symlinks=False)

    def _put_socket(self, name: str) -> None:
        """Puts it there in one step, so that a transfer that has just begun finds the name."""
        parts = name.split("/")
        wants_folder = name + "/" in (self._declared or ())
        for depth in range(1, len(parts) + wants_folder):
            folder, own = self._tree.folder_of("/" + "/".join(parts[:depth]))
            with suppress(FileExistsError):
                os.mkdir(own, dir_fd=folder)
        if not wants_folder:
            folder, own = self._tree.folder_of("/" + name)
            with suppress(FileExistsError):
                os.mknod(".condor_socket", stat.S_IFSOCK | 0o600, dir_fd=folder)
            os.rename(".condor_socket", own, src_dir_fd=folder, dst_dir_fd=folder)
