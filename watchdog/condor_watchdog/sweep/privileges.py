"""All that a forked tick does as root: find out from the kernel whose job a slot has, and become that user for good."""

from __future__ import annotations

import ctypes
import os
import resource
from typing import NamedTuple

from ..condor.chirp import Starter
from ..linux.children import keep_descriptors
from ..linux.procfs import Denied, Gone, Proc, parse_fields
from .startd import Slot

_PR_SET_DUMPABLE = 4
_KEPT_VARIABLES = ("CONDOR_WATCHDOG_CONFIG", "TZ")
libc = ctypes.CDLL(None, use_errno=True)


class Owner(NamedTuple):
    starter: Starter
    folder: str  # the starter's current one; empty where the kernel hides it, as from root in a container
    uid: int
    gid: int
    groups: list[int]


def is_daemon(proc: Proc, pid: int, name: str) -> bool:
    """Returns whether it is that daemon. Any process can take a daemon's name, but not root's real uid."""
    program = proc.executable(pid) or proc.stat(pid).name
    return program == name and _ids(proc, pid)[0] == os.getuid()


def slot_names(proc: Proc, starter: int) -> list[str]:
    words = os.fsdecode(proc.read_all(f"{starter}/cmdline")).split("\0")
    return [name for flag, name in zip(words, words[1:]) if flag in ("-a", "-slot-name")]


def find_owner(proc: Proc, slot: Slot, parent_daemon_pid: int) -> Owner | None:
    """Returns whose job it is, or None unless the pid is a child of that slot's own starter."""
    try:
        job = proc.stat(slot.pid)
        starter = proc.stat(job.parent)
        startd = proc.stat(starter.parent)
        if not (is_daemon(proc, starter.pid, "condor_starter") and is_daemon(proc, startd.pid, "condor_startd")):
            return None
        is_the_slots = slot.name in slot_names(proc, starter.pid) or os.getuid() != 0  # a pilot's jobs are all its own
        is_in_the_answer = starter.started / os.sysconf("SC_CLK_TCK") <= slot.asked  # else the slot has a new job
        if not (is_the_slots and is_in_the_answer and parent_daemon_pid in (0, startd.pid, startd.parent)):
            return None
        owner = Owner(Starter(proc, starter.pid), proc.link(f"{starter.pid}/cwd"), *_ids(proc, job.pid))
        if owner.uid and owner.folder and (sandbox := os.stat(f"{proc.root}/{starter.pid}/cwd")).st_uid != owner.uid:
            owner = owner._replace(uid=sandbox.st_uid, gid=sandbox.st_gid, groups=[])  # Docker's client runs as condor
        still = proc.stat(job.pid)
        return owner if still.started == job.started and not still.has_ended() else None
    except (Gone, Denied, OSError):
        return None


def become(proc: Proc, owner: Owner) -> None:
    """Raises unless nothing of root is left. A sweep that is not root stays the user that it is."""
    if owner.uid == 0:
        raise PermissionError("no tick runs as root")
    mounts = f"{owner.starter.pid}/ns/mnt"
    if proc.link(mounts) not in ("", proc.link("self/ns/mnt")):  # a job's LVM volume is mounted only there
        _check(libc.setns(os.open(f"{proc.root}/{mounts}", os.O_RDONLY), 0))
    os.chdir("/")
    keep_descriptors()
    for name in set(os.environ) - set(_KEPT_VARIABLES):
        del os.environ[name]
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if os.geteuid() == 0:
        os.setgroups(owner.groups)
        os.setresgid(owner.gid, owner.gid, owner.gid)
        os.setresuid(owner.uid, owner.uid, 0)  # this resets `dumpable`; the saved uid keeps the user out meanwhile
    _check(libc.prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0))  # our memory was root's
    os.setresuid(owner.uid, owner.uid, owner.uid)
    if int(parse_fields(proc.read_all("self/status"))[b"CapPrm"], 16):
        raise PermissionError("the kernel has left us capabilities")


def _ids(proc: Proc, pid: int) -> tuple[int, int, list[int]]:
    """Returns the real uid, gid and groups, which a setuid program such as Apptainer's leaves alone."""
    if not (status := parse_fields(proc.read_all(f"{pid}/status"))).get(b"Uid"):
        raise Gone
    return int(status[b"Uid"].split()[0]), int(status[b"Gid"].split()[0]), list(map(int, status[b"Groups"].split()))


def _check(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
