"""A process's address space, and the program in it. Reading these can block, so only helpers do."""

from __future__ import annotations

import os
import struct
from bisect import bisect_right
from typing import NamedTuple

from .procfs import Proc

_AT_EXECFN = 31
_NAME_BYTES = 15  # the kernel keeps no more
_PROGRAM_FOLDERS = ("/usr/bin", "/bin", "/usr/sbin", "/usr/local/bin")


class Mapping(NamedTuple):
    start: int
    end: int
    permissions: str  # as `r-xp`; the last is `s` where it is shared
    offset: int  # in the file
    device: str
    inode: int
    path: str  # or a name such as `[stack]`, or empty

    def is_code(self) -> bool:
        return "x" in self.permissions

    def is_file(self) -> bool:
        return self.inode != 0 and self.path.startswith("/")

    def file_name(self) -> str:
        return os.path.basename(self.path.removesuffix(" (deleted)"))


def parse_maps(data: bytes) -> list[Mapping]:
    """Returns the mappings in the order of their addresses."""
    mappings = []
    for line in data.split(b"\n"):
        try:
            span, permissions, offset, device, inode, *path = os.fsdecode(line).split(None, 5)
            start, end = (int(address, 16) for address in span.split("-"))
            mappings.append(Mapping(start, end, permissions, int(offset, 16), device, int(inode), "".join(path)))
        except ValueError:
            continue
    return sorted(mappings)


def read_maps(proc: Proc, pid: int) -> list[Mapping]:
    """Returns the mappings, or none where the process has ended or is denied to us."""
    return parse_maps(proc.read_all(f"{pid}/maps"))


def mapping_at(mappings: list[Mapping], address: int) -> Mapping | None:
    index = bisect_right(mappings, (address + 1,)) - 1
    return mappings[index] if index >= 0 and address < mappings[index].end else None


def program_name(proc: Proc, pid: int) -> str:
    """Returns a process's script or executable, or nothing. Its title will not do, since it may hold its arguments."""
    process = proc.find(pid)
    if process is None:
        return ""
    title, executable = process.name, proc.executable(pid)
    if title and executable.startswith(title):
        return title
    if started_as := _executed_file(proc, pid):
        return _short(started_as)
    # Yama denies the memory, and a zombie has none. But an interpreter keeps its script open, or has it as an argument.
    command, *arguments = os.fsdecode(proc.read_all(f"{pid}/cmdline")).split("\0")
    files = [command, *arguments[:1]] if command.startswith("/") else arguments[:1]
    if title in map(_short, [*files, *proc.descriptors(pid).values()]) or _is_installed(title):
        return title
    return _short(executable)


def _short(path: str) -> str:
    return os.fsdecode(os.fsencode(os.path.basename(path))[:_NAME_BYTES])


def _is_installed(name: str) -> bool:
    return "/" not in name and any(os.path.isfile(f"{folder}/{name}") for folder in _PROGRAM_FOLDERS)


def _executed_file(proc: Proc, pid: int) -> str:
    """Returns the path that was given to execve. The kernel puts it above the environment, where no title reaches."""
    vector = proc.read_all(f"{pid}/auxv")
    address = dict(struct.iter_unpack("QQ", vector[: len(vector) & ~15])).get(_AT_EXECFN)
    return os.fsdecode(proc.memory(pid, address, 4096).partition(b"\0")[0]) if address else ""
