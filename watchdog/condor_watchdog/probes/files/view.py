"""The file system as the job sees it: its own root, mounts and symlinks. Only helpers touch it."""

from __future__ import annotations

import errno
import os
import stat

from ...condor.job import Job
from ...linux.discovery import is_launcher
from ...linux.mounts import Mount, is_inside, mount_of, parse_mounts
from ...linux.proc import Proc
from ..processes.samples import Process

_MOST_LINKS = 40


class NotAnswering(OSError):
    def __init__(self, mount: Mount) -> None:
        super().__init__(errno.EHOSTDOWN, f"it is on {mount.point}, and a network or FUSE mount does not answer")


class View:
    def __init__(self, proc: Proc, pid: int, folders: list[str]) -> None:
        self.pid = pid  # 0 for the hook's own view
        self.root = f"{proc.root}/{pid}/root" if pid else ""
        self.folders = folders  # where relative names may start
        self.scratch_names: list[str] = []
        self.only_sure_of: list[str] = []  # where the job's root is out of reach: the folders that we share with it
        self.variables: dict[str, str] = {}  # those that the job's file names use
        self._proc = proc
        self._avoided: dict[str, Mount] = {}

    def mounts(self) -> dict[str, Mount]:
        return parse_mounts(self._proc.read_all(f"{self.pid or 'self'}/mountinfo"))

    def avoid_remote_mounts(self) -> None:
        self._avoided = self.mounts()

    def check(self, path: str) -> None:
        mount = mount_of(path, self._avoided) if self._avoided else None
        if mount and not mount.is_local():
            raise NotAnswering(mount)

    def lstat(self, path: str) -> os.stat_result:
        self.check(path)
        return os.lstat(self.root + path)

    def starts(self, name: str) -> list[str]:
        return ["/"] if name.startswith("/") else self.folders

    def is_sure_of(self, name: str) -> bool:
        """Whether a name that we do not find is missing for the job too."""
        shared = self.only_sure_of
        return not (shared and name.startswith("/")) or any(is_inside(name, folder) for folder in shared)

    def resolve(self, path: str) -> tuple[str, os.stat_result]:
        """Step by step, since the kernel would follow an absolute symlink from our root and not the job's."""
        pending = path.split("/")[::-1]
        resolved, links = "", 0
        while pending:
            part = pending.pop()
            if part == "..":
                resolved = resolved.rpartition("/")[0]
            elif part not in ("", "."):
                step = f"{resolved}/{part}"
                if step == "/proc/self" and self.pid:
                    step = f"/proc/{self.pid}"
                if not stat.S_ISLNK(self.lstat(step).st_mode):
                    resolved = step
                    continue
                if (links := links + 1) > _MOST_LINKS:
                    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
                target = os.readlink(self.root + step)
                pending += target.split("/")[::-1]
                resolved = "" if target.startswith("/") else resolved
        return resolved or "/", self.lstat(resolved or "/")


def job_view(proc: Proc, job: Job, processes: list[Process], out_of_sight: bool) -> View:
    """A relative name starts at the job's initial folder, and also wherever its payload has gone since."""
    payload = (each.pid for each in processes if each.state != "Z" and not is_launcher(each.name))
    for pid in [] if out_of_sight else [next(payload, job.pid), job.pid]:
        root, folder = proc.link(f"{pid}/root"), proc.link(f"{pid}/cwd")
        if root and folder:
            if root != "/" and is_inside(folder, root):  # under chroot the links show our names
                folder = folder[len(root) :] or "/"
            view = View(proc, pid, [job.iwd, folder])
            view.scratch_names = [job.scratch]
            if job.container or proc.link(f"{pid}/ns/mnt") != proc.link("self/ns/mnt"):
                _add_scratch_mounts(view, job)
            view.folders = list(dict.fromkeys(view.folders))
            return view
    view = View(proc, 0, [job.iwd])
    view.scratch_names, view.only_sure_of = [job.scratch], [job.iwd, job.scratch]
    return view


def _add_scratch_mounts(view: View, job: Job) -> None:
    """A container may have the scratch folder under another name."""
    points = [mount.point for mount in view.mounts().values() if mount.root != "/" and job.scratch.endswith(mount.root)]
    view.scratch_names += points
    if job.iwd == job.scratch:
        view.folders += points
