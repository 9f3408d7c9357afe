"""Decodes a system call as strace shows it, with descriptors resolved and no buffer's content.

This reads the process's memory, so only helpers use it.
"""

from __future__ import annotations

import os
import struct
from dataclasses import dataclass, field

from ..text import shorten_path
from .call_table import argument_kinds
from .proc import Proc

POLLS = ("poll", "ppoll", "select", "pselect6", "epoll_wait", "epoll_pwait", "epoll_pwait2")
READS = ("read", "readv", "pread64", "recvfrom", "recvmsg", "recvmmsg", "splice")
WRITES = ("write", "writev", "pwrite64", "sendto", "sendmsg", "sendfile")
LOCK_COMMANDS = {7: "F_SETLKW", 38: "F_OFD_SETLKW"}
_FCNTL_COMMANDS = {3: "F_GETFL", 5: "F_GETLK", 6: "F_SETLK", 37: "F_OFD_SETLK", **LOCK_COMMANDS}
_FLOCK_BITS = {1: "LOCK_SH", 2: "LOCK_EX", 4: "LOCK_NB", 8: "LOCK_UN"}
_OPEN_BITS = {os.O_CREAT: "O_CREAT", os.O_TRUNC: "O_TRUNC", os.O_APPEND: "O_APPEND", os.O_CLOEXEC: "O_CLOEXEC"}
_FUTEX_OPERATIONS = {0: "WAIT", 1: "WAKE", 6: "LOCK_PI", 9: "WAIT_BITSET", 11: "WAIT_REQUEUE_PI", 13: "LOCK_PI2"}
_AT_FDCWD = -100
_MOST_POLLED = 1024
_MOST_SHOWN = 4


@dataclass
class Call:
    name: str
    line: str
    arguments: list[int] = field(default_factory=list)
    targets: dict[int, str] = field(default_factory=dict)  # the descriptors that it is about
    path: str = ""  # absolute


class Decoder:
    def __init__(self, proc: Proc) -> None:
        self._proc = proc
        self._connections: dict[int, dict[int, str]] = {}

    def decode(self, pid: int, name: str, arguments: list[int]) -> Call:
        call = Call(name, "", arguments)
        if name in POLLS:
            polled = [self._descriptor(pid, number, call) for number in self._polled(pid, name, arguments)]
            shown = ["[" + ", ".join(polled[:_MOST_SHOWN] + ["..."] * (len(polled) > _MOST_SHOWN)) + "]"]
        else:
            shown = [self._argument(pid, kind, value, call) for kind, value in zip(argument_kinds(name), arguments)]
        call.line = f"{name}({', '.join(shown)})"
        return call

    def target(self, pid: int, descriptor: int) -> str:
        """What a descriptor leads to; a socket as `TCP:[here->there]`."""
        link = self._proc.link(f"{pid}/fd/{descriptor}")
        if not link.startswith("socket:"):
            return link
        if pid not in self._connections:
            self._connections[pid] = _connections(pid)
        return self._connections[pid].get(descriptor, link)

    def _argument(self, pid: int, kind: str, value: int, call: Call) -> str:
        number = (value + 2**31) % 2**32 - 2**31
        if kind in "fd":
            return "AT_FDCWD" if number == _AT_FDCWD else self._descriptor(pid, number, call)
        if kind == "p":
            path = os.fsdecode(self._proc.memory(pid, value, 4096).partition(b"\0")[0])
            folder = next(iter(call.targets.values()), None) or self._proc.link(f"{pid}/cwd")
            call.path = os.path.normpath(os.path.join(folder, path))
            return f'"{shorten_path(path)}"'
        if kind == "L":
            return "|".join(_bits(value, _FLOCK_BITS))
        if kind == "O":
            return "|".join([("O_RDONLY", "O_WRONLY", "O_RDWR", "O_ACCMODE")[value & 3], *_bits(value, _OPEN_BITS)])
        if kind == "C":
            return _FCNTL_COMMANDS.get(number, str(number))
        if kind == "F" and value & 127 in _FUTEX_OPERATIONS:
            return f"FUTEX_{_FUTEX_OPERATIONS[value & 127]}{'_PRIVATE' if value & 128 else ''}"
        return hex(value) if kind == "x" else str(number)

    def _descriptor(self, pid: int, number: int, call: Call) -> str:
        call.targets[number] = self.target(pid, number)
        return f"{number}<{shorten_path(call.targets[number])}>" if call.targets[number] else str(number)

    def _polled(self, pid: int, name: str, arguments: list[int]) -> list[int]:
        if name.startswith("epoll"):
            lines = self._proc.read_all(f"{pid}/fdinfo/{arguments[0]}").split(b"\n")
            return sorted(int(line.split()[1]) for line in lines if line.startswith(b"tfd:"))[:_MOST_POLLED]
        if "poll" in name:
            entries = self._proc.memory(pid, arguments[0], 8 * min(arguments[1], _MOST_POLLED))
            return [number for (number,) in struct.iter_unpack("i4x", entries[: len(entries) & ~7]) if number >= 0]
        count = min(arguments[0], _MOST_POLLED)
        readable, writable = (
            int.from_bytes(self._proc.memory(pid, address, (count + 7) // 8), "little") for address in arguments[1:3]
        )
        return [number for number in range(count) if (readable | writable) >> number & 1]


def _bits(value: int, names: dict[int, str]) -> list[str]:
    return [name for bit, name in names.items() if value & bit]


def _connections(pid: int) -> dict[int, str]:
    import socket

    try:
        import psutil
    except ImportError:  # the one-file release; the socket then shows by its inode
        return {}

    def address(end: object) -> str:
        if isinstance(end, tuple) and end:
            host = end[0].removeprefix("::ffff:")
            return f"[{host}]:{end[1]}" if ":" in host else f"{host}:{end[1]}"
        return str(end or "")

    try:
        # The one-file release takes the machine's psutil, which before 6 has the older name.
        name = "net_connections" if hasattr(psutil.Process, "net_connections") else "connections"
        found = getattr(psutil.Process(pid), name)("all")
    except (psutil.Error, OSError, ValueError):
        return {}
    named = {}
    for each in found:
        protocol = "UNIX" if each.family == socket.AF_UNIX else "TCP" if each.type == socket.SOCK_STREAM else "UDP"
        if ends := "->".join(filter(None, (address(each.laddr), address(each.raddr)))):
            named[each.fd] = f"{protocol}:[{ends}]"
    return named
