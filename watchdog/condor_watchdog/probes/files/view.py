"""The file system as the job sees it: its own root, mounts and symlinks. Only helpers touch it.

A tick runs outside the job's container, and must not read for the job what the job could not read itself.
"""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from itertools import takewhile

from ...condor.job import Job
from ...linux.files import READING, FileTree
from ...linux.mounts import Mount, is_inside, mount_of, parse_mounts
from ...linux.orphans import is_isolating, is_launcher
from ...linux.procfs import Proc
from ..base import ProbeContext
from ..liveness import LivenessProbe, is_contained, is_known_container
from ..processes.probe import sample_of
from ..processes.sample import Process, podman_payloads
from .variables import VariableProbe, before_start

_MOST_LINKS = 40
_MOST_CONTAINERS = 4


class NotAnswering(OSError):
    def __init__(self, mount: Mount) -> None:
        super().__init__(errno.EHOSTDOWN, f"it is on {mount.point}, and a network or FUSE mount does not answer")


class OutOfSight(OSError):
    def __init__(self) -> None:
        super().__init__(errno.EXDEV, "the job's own file system is out of sight")


class View:
    def __init__(self, proc: Proc, pid: int | None, folders: list[str], sandbox: str = "") -> None:
        """The root is that of `pid`, or ours for 0; None has none. Names in `sandbox` lead there whatever the root."""
        self.pid = pid
        self.folders = folders  # where relative names may start
        self.scratch_names: list[str] = []
        self.variables: dict[str, str] = {}  # those that the job's file names use
        self.outputs: list[str] = []  # the starter has opened these, where the job may have no name for them
        self.output_links: list[str] = []  # the job's descriptors that may lead to them
        self._proc = proc
        self._root = None if pid is None else FileTree(f"{proc.root}/{pid}/root/" if pid else "/")
        self._sandbox = sandbox.rstrip("/")
        self._trees = {self._sandbox: FileTree(sandbox)} if sandbox else {}  # whose names lead there whatever the root
        self._container_roots: list[str] = []
        self._avoided: dict[int, dict[str, Mount]] = {}

    def mounts(self, pid: int | None) -> dict[str, Mount]:
        return parse_mounts(self._proc.read_all(f"{pid or 'self'}/mountinfo"))

    def add_container(self, pid: int) -> None:
        """Names are looked for in a container that the job itself runs, too."""
        root = f"{self._proc.root}/{pid}/root"
        self._trees[root] = FileTree(root + "/")
        self._container_roots.append(root)
        self.folders.append(root + self._proc.link(f"{pid}/cwd"))

    def avoid_remote_mounts(self) -> None:
        self._avoided = {pid: self.mounts(pid) for pid in (0, self.pid or 0)}

    def check(self, path: str, as_ours: bool = False) -> None:
        """Raises NotAnswering for a path that must not be touched now."""
        mounts = self._avoided.get(0 if as_ours or self._is_in_sandbox(path) else self.pid or 0)
        if mounts and (mount := mount_of(path, mounts)) and not mount.is_local():
            raise NotAnswering(mount)

    def starts(self, name: str) -> list[str]:
        return ["", *self._container_roots] if name.startswith("/") else self.folders

    def lstat(self, path: str) -> os.stat_result:
        tree, inner = self._locate(path)
        return tree.lstat(inner)

    def scandir(self, path: str) -> AbstractContextManager[Iterator[os.DirEntry[str]]]:
        tree, inner = self._locate(path)
        return tree.scandir(inner)

    def open(self, path: str) -> int:
        """Opens for reading a path that `resolve` has returned, or a descriptor's link as `PID/fd/N`."""
        if link := self._held_output(path) if path.startswith("/") else path:
            return os.open(f"{self._proc.root}/{link}", READING)
        tree, inner = self._locate(path)
        return tree.open(inner)

    def resolve(self, path: str) -> tuple[str, os.stat_result]:
        """Returns the path without links, and its status."""
        if link := self._held_output(path):
            return path, os.stat(f"{self._proc.root}/{link}")
        resolved, pending = self._begin(path)
        links = 0
        while pending:
            part = pending.pop()
            if part == "..":
                resolved = resolved.rpartition("/")[0]
            elif part not in ("", "."):
                step = f"{resolved}/{part}"
                if step == "/proc/self" and self.pid:
                    step = f"/proc/{self.pid}"
                tree, inner = self._locate(step)
                if not stat.S_ISLNK(tree.lstat(inner).st_mode):
                    resolved = step
                    continue
                if (links := links + 1) > _MOST_LINKS:
                    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
                target = tree.readlink(inner)
                resolved, more = self._begin(target) if target.startswith("/") else (resolved, target.split("/")[::-1])
                pending += more
        return resolved or "/", self.lstat(resolved or "/")

    def _begin(self, path: str) -> tuple[str, list[str]]:
        """Returns a path's start, and its other parts, last first. A container lacks the sandbox's parents."""
        start = self._top_of(path)
        return start, path[len(start) :].split("/")[::-1]

    def _top_of(self, path: str) -> str:
        return next((top for top in self._trees if is_inside(path, top)), "")

    def _is_in_sandbox(self, path: str) -> bool:
        return bool(self._sandbox) and is_inside(path, self._sandbox)

    def _locate(self, path: str) -> tuple[FileTree, str]:
        self.check(path)
        if top := self._top_of(path):
            return self._trees[top], path[len(top) :]
        if self._root is None:
            raise OutOfSight
        return self._root, path

    def _held_output(self, path: str) -> str:
        """Returns the link of the job's descriptor for an output outside the sandbox, if it has that very file open."""
        if path in self.outputs and not self._is_in_sandbox(path):
            self.check(path, as_ours=True)
            for link in self.output_links:
                with suppress(OSError):
                    if os.path.samestat(os.stat(path), os.stat(f"{self._proc.root}/{link}")):
                        return link
        return ""


def job_view(
    proc: Proc, job: Job, processes: list[Process], in_sight: bool, for_outputs: bool, may_block: bool
) -> View:
    """Returns the job's view. A relative name starts at its initial folder, and wherever its payload has gone."""
    contained = is_contained(proc, job) if may_block else is_known_container(proc, job) or _has_runtime(processes)
    payload = [each.pid for each in processes if each.state != "Z" and not is_launcher(each.name)]
    pids = [*payload, job.pid] if contained else [*payload[:1], job.pid]
    pid = next((each for each in pids if in_sight and _shows_view(proc, each, job.pid, contained)), None)
    if job.route == "run":  # it has the job's rights and no more
        pid = 0 if for_outputs else pid or 0
    elif pid is None and in_sight and not contained and _has_our_mounts(proc, job):
        pid = 0
    view = View(proc, pid, [job.iwd], job.scratch if pid != 0 and (contained or for_outputs or not pid) else "")
    view.scratch_names = [job.scratch]
    if for_outputs and in_sight:
        view.outputs = job.outputs
        view.output_links = [f"{each}/fd/{number}" for each in (job.pid, *payload[:3]) for number in (1, 2)]
    elif pid:
        _add_payloads_folders(proc, view, job, pid)
    return view


def _has_runtime(processes: list[Process]) -> bool:
    return any(is_isolating(each.name) and not each.name.startswith("condor_pid_ns") for each in processes)


def _shows_view(proc: Proc, pid: int, first: int, contained: bool) -> bool:
    """Returns whether a process has the job's view. A container's runtime and a site's wrapper have the machine's."""
    if not (proc.link(f"{pid}/root") and proc.link(f"{pid}/cwd")):
        return False
    with suppress(OSError):
        is_apart = proc.link(f"{pid}/ns/mnt") not in (proc.link("self/ns/mnt"), proc.link(f"{first}/ns/mnt"))
        return not contained or is_apart or not os.path.samestat(os.stat(f"{proc.root}/{pid}/root"), os.stat("/"))
    return False


def _has_our_mounts(proc: Proc, job: Job) -> bool:
    """Returns whether the job has our mounts. A process that is not dumpable hides its root, but not those."""
    return proc.read_all(f"{job.pid}/mountinfo") == proc.read_all("self/mountinfo")


def _add_payloads_folders(proc: Proc, view: View, job: Job, pid: int) -> None:
    root, folder = proc.link(f"{pid}/root"), proc.link(f"{pid}/cwd")
    if root != "/" and is_inside(folder, root):  # under chroot the links show our names
        folder = folder[len(root) :] or "/"
    points = []
    if job.container or proc.link(f"{pid}/ns/mnt") != proc.link("self/ns/mnt"):  # scratch may have another name there
        mounts = view.mounts(pid).values()
        points = [mount.point for mount in mounts if mount.root != "/" and job.scratch.endswith(mount.root)]
    view.scratch_names += points
    view.folders = list(dict.fromkeys(filter(None, [job.iwd, folder, *(points if job.iwd == job.scratch else [])])))


def jobs_view(context: ProbeContext) -> View:
    """Returns the view for the names that the job's owner has given."""
    return _view(context, for_outputs=False)


def outputs_view(context: ProbeContext) -> View:
    """Returns the view for the sandbox, stdout and stderr, whose names may mean nothing to the job."""
    return _view(context, for_outputs=True)


def _view(context: ProbeContext, for_outputs: bool) -> View:
    liveness, sample = context.seen.find(LivenessProbe), sample_of(context.seen)
    in_sight = liveness is not None and liveness.first is not None and not liveness.out_of_sight
    processes, containers = (sample.processes, podman_payloads(sample)) if sample else ([], [])
    processes = list(takewhile(lambda each: each.pid not in containers, processes))  # these have the job's view
    view = job_view(context.proc, context.job, processes, in_sight, for_outputs, may_block=not context.local_only)
    values = context.seen.find(VariableProbe)
    view.variables = values.by_name if values else before_start(context.job, context.options)
    if context.local_only:
        view.avoid_remote_mounts()
    elif view.pid and not for_outputs:
        for pid in containers[:_MOST_CONTAINERS]:
            view.add_container(pid)
    return view


def has_ended(context: ProbeContext) -> bool:
    """Returns whether the job has ended. Its view has then gone with it, which is no problem to report."""
    return not context.seen[LivenessProbe].present
