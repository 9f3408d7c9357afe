"""Recognises the job's processes among those that have left its tree."""

from __future__ import annotations

from .mounts import is_inside
from .procfs import Proc, Stat

_FEW_PIDS = 500  # quicker to try one by one than to list a busy machine
_INITS = ("docker-init", "podman-init")
PODMAN_PARTS = ("podman", "conmon", "catatonit", "podman pause", "pasta", "pasta.avx2", "passt.avx2", "slirp4netns")
_OUR_NAME = "condor_watchdog"  # all that the kernel keeps of either command's name


def is_launcher(name: str) -> bool:
    """Returns whether a process only stands between the starter and the payload, as a container runtime does."""
    prefixes = ("condor_pid_ns", "starter-suid", "apptainer", "singularity", "squashfuse", "fuse-overlayfs", "fuse2fs")
    return name in ("starter", "appinit", "sinit", *_INITS, *PODMAN_PARTS) or name.startswith(prefixes)


def is_isolating(name: str) -> bool:
    """Returns whether the starter may have put the job into a container by this program. Podman is the job's own."""
    return is_launcher(name) and name not in PODMAN_PARTS


class OrphanMatcher:
    def __init__(self, proc: Proc, first: Stat, scratch: str) -> None:
        self._proc = proc
        self._first = first
        self._scratch = scratch
        self._adopters = {1}
        ancestor = proc.find(first.parent)
        while ancestor and ancestor.parent and ancestor.parent not in self._adopters:
            self._adopters.add(ancestor.parent)
            ancestor = proc.find(ancestor.parent)

    def is_obvious(self, process: Stat) -> bool:
        """Returns whether an orphan has kept the job's session or process group, or works in its scratch folder."""
        if self._first.pid in (process.session, process.group):
            return True
        if process.parent not in self._adopters or process.parent == self._first.parent or process.name == _OUR_NAME:
            return False
        return bool(self._scratch) and is_inside(self._proc.link(f"{process.pid}/cwd"), self._scratch)

    def is_possible(self, process: Stat) -> bool:
        """Returns whether a process's environment is worth reading."""
        adopted = process.parent in self._adopters or process.parent == self._first.parent
        return adopted and process.name != _OUR_NAME and bool(self._proc.link(f"{process.pid}/cwd"))

    def is_stranger(self, process: Stat, neighbours: set[int]) -> bool:
        """Returns whether a process in the job's cgroup cannot have come from the job."""
        born_inside = process.parent in neighbours or process.parent in self._adopters
        return process.started < self._first.started or not born_inside

    def marked(self, pids: list[int]) -> list[int]:
        """Returns the pids that carry the starter's mark for this job. This can block, so only helpers call it."""
        # The mark is _CONDOR_ANCESTOR_<starter>=<the child that it started>:..., so the hooks' marks differ.
        mark = f"_CONDOR_ANCESTOR_{self._first.parent}={self._first.pid}:".encode()
        inherited = (b"_CONDOR_ANCESTOR_", b"_CONDOR_SCRATCH_DIR=")
        marks = {entry for entry in self._environment(self._first.pid) if entry.startswith(inherited)}

        def is_marked(environment: set[bytes]) -> bool:
            return bool(marks and marks <= environment) or any(entry.startswith(mark) for entry in environment)

        return [pid for pid in pids if is_marked(self._environment(pid))]

    def _environment(self, pid: int) -> set[bytes]:
        return set(self._proc.read_all(f"{pid}/environ").split(b"\0"))


def pids_since(proc: Proc, earlier: int, latest: int) -> list[int]:
    """Returns the processes whose pid was given out after `earlier`; all of them where that cannot be told."""
    if not (earlier and latest):
        return proc.numbers()
    if 0 <= latest - earlier <= _FEW_PIDS:
        return [pid for pid in range(earlier + 1, latest + 1) if proc.is_process(pid)]
    if earlier < latest:
        return [pid for pid in proc.numbers() if earlier < pid <= latest]
    return [pid for pid in proc.numbers() if pid > earlier or pid <= latest]
