"""The name of a process's program. A process can set its own title, and may put its arguments there."""

from __future__ import annotations

import os
import struct

from .proc import Proc

_AT_EXECFN = 31
_NAME_BYTES = 15  # the kernel keeps no more
_PROGRAM_FOLDERS = ("/usr/bin", "/bin", "/usr/sbin", "/usr/local/bin")


def program_name(proc: Proc, pid: int) -> str:
    """Its script or executable, or nothing where that cannot be told. This reads memory, so only helpers call it."""
    process = proc.find(pid)
    if process is None:
        return ""
    title, executable = process.name, os.path.basename(proc.link(f"{pid}/exe").removesuffix(" (deleted)"))
    if title and executable.startswith(title):
        return title
    if started_as := _executed_file(proc, pid):
        return _short(started_as)
    # Yama denies the memory, and a zombie has none. But an interpreter keeps its script open, or has it as an argument.
    script = os.fsdecode(proc.read_all(f"{pid}/cmdline")).split("\0")[1:2]
    if title in map(_short, [*script, *proc.descriptors(pid).values()]) or _is_installed(title):
        return title
    return _short(executable)


def _short(path: str) -> str:
    return os.fsdecode(os.fsencode(os.path.basename(path))[:_NAME_BYTES])


def _is_installed(name: str) -> bool:
    return "/" not in name and any(os.path.isfile(f"{folder}/{name}") for folder in _PROGRAM_FOLDERS)


def _executed_file(proc: Proc, pid: int) -> str:
    """The path that was given to execve. The kernel puts it above the environment, where no title reaches."""
    vector = proc.read_all(f"{pid}/auxv")
    address = dict(struct.iter_unpack("QQ", vector[: len(vector) & ~15])).get(_AT_EXECFN)
    return os.fsdecode(proc.memory(pid, address, 4096).partition(b"\0")[0]) if address else ""
