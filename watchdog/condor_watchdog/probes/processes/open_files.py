"""The files, sockets and current folders of the job's processes, read without touching any of them."""

from __future__ import annotations

import os

from ... import limits
from ...linux.procfs import Proc
from .sample import OpenFiles


def read_open_files(proc: Proc, pids: set[int], active: set[int], before: OpenFiles) -> OpenFiles:
    """Returns what the job has open. Only the processes that have run are read again."""
    if not active and all(owner_of(link) in pids for link in _links(before)):
        return before
    idle = pids - active

    def kept(entries: dict[str, str]) -> dict[str, str]:
        return {key: link for key, link in entries.items() if owner_of(link) in idle}

    holdings = OpenFiles(kept(before.files), kept(before.sockets), kept(before.folders))
    _add_open_files(proc, active, holdings)
    # Each entry names one owner. Where that one has let go, an idle process may still hold it.
    dropped = before.files.keys() - holdings.files.keys() or before.sockets.keys() - holdings.sockets.keys()
    if dropped or before.folders.keys() - holdings.folders.keys() or not before.complete:
        _add_open_files(proc, idle, holdings)
    return holdings


def _links(holdings: OpenFiles) -> list[str]:
    return [*holdings.files.values(), *holdings.sockets.values(), *holdings.folders.values()]


def owner_of(link: str) -> int:
    """Returns the pid in a link to a folder or descriptor, and else 0, since the job can write to the state."""
    pid, _, rest = link.partition("/")
    return int(pid) if pid.isdecimal() and (rest == "cwd" or rest.removeprefix("fd/").isdecimal()) else 0


def _add_open_files(proc: Proc, pids: set[int], holdings: OpenFiles) -> None:
    seen = 0
    for pid in sorted(pids):
        if folder := proc.link(f"{pid}/cwd"):
            _note_open_file(holdings, holdings.folders, folder, f"{pid}/cwd", limits.OPEN_FILES, "current folders")
        descriptors = proc.descriptors(pid)
        holdings.programs[str(pid)] = _program(proc, pid, descriptors)
        for number, target in descriptors.items():
            link = f"{pid}/fd/{number}"
            if target.startswith("socket:["):
                holdings.misses_sockets |= not _note_open_file(
                    holdings, holdings.sockets, target[8:-1], link, limits.SOCKETS, "sockets"
                )
            elif target not in holdings.files and may_show_life(target) and proc.is_for_writing(pid, number):
                _note_open_file(holdings, holdings.files, target, link, limits.OPEN_FILES, "files open for writing")
        if _has_outlet(proc, pid, descriptors):
            holdings.with_outlet.append(pid)
        if "anon_inode:[eventfd]" in descriptors.values():
            holdings.with_eventfd.append(pid)
        if (seen := seen + len(descriptors)) > limits.DESCRIPTORS:
            holdings.complete, holdings.misses_sockets = False, True
            holdings.excess = f"more than {limits.DESCRIPTORS} descriptors"
            return


def _note_open_file(holdings: OpenFiles, entries: dict[str, str], key: str, link: str, most: int, what: str) -> bool:
    """Returns whether there was room."""
    if len(entries) < most:
        entries.setdefault(key, link)
    elif key not in entries:
        holdings.complete, holdings.excess = False, f"more than {most} {what}"
    return key in entries


def _program(proc: Proc, pid: int, descriptors: dict[int, str]) -> str:
    """Returns the executable's name, or that of a script which it has open. A title may hold a process's arguments."""
    title, executable = os.fsdecode(proc.read_all(f"{pid}/comm")).strip(), proc.executable(pid)
    names = (executable, *map(os.path.basename, descriptors.values()))
    return title if title and any(name.startswith(title) for name in names) else executable


def _has_outlet(proc: Proc, pid: int, descriptors: dict[int, str]) -> bool:
    """Returns whether a process can write to something other than a file or itself."""
    outlets: set[str] = set()
    inlets: set[str] = set()
    for number, target in descriptors.items():
        if number and not (may_show_life(target) or target.startswith("anon_inode:")):
            (outlets if proc.is_for_writing(pid, number) else inlets).add(target)
    return any(not (target.startswith("pipe:") and target in inlets) for target in outlets)


def may_show_life(target: str) -> bool:
    if target.startswith(("/dev/", "/proc/", "/sys/")):
        return target.startswith("/dev/shm/")
    return target.startswith("/") and "/hsperfdata_" not in target  # an idle JVM keeps that one changing


def socket_owners(holdings: OpenFiles) -> set[int]:
    return set(map(owner_of, holdings.sockets.values()))
