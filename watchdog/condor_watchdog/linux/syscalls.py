"""Names a system call, and decodes it as strace shows it, with descriptors resolved and no buffer's content.

Decoding reads the process's memory, so only helpers do it.
"""

from __future__ import annotations

import _socket  # `socket` would add 3 ms to every tick
import os
import struct
from dataclasses import dataclass, field
from typing import NamedTuple

from ..text import shorten_path
from .procfs import Proc

# name: (number on x86_64, number on aarch64, the leading arguments worth showing)
# f descriptor, d folder descriptor, p path, i integer, x address, L flock, C fcntl, F futex and O open flags
CALLS: dict[str, tuple[int | None, int | None, str]] = {
    "read": (0, 63, "f"),
    "readv": (19, 65, "f"),
    "pread64": (17, 67, "f"),
    "write": (1, 64, "f"),
    "writev": (20, 66, "f"),
    "pwrite64": (18, 68, "f"),
    "sendfile": (40, 71, "ff"),
    "splice": (275, 76, "f"),
    "open": (2, None, "pO"),
    "openat": (257, 56, "dpO"),
    "openat2": (437, 437, "dp"),
    "close": (3, 57, "f"),
    "stat": (4, None, "p"),
    "lstat": (6, None, "p"),
    "fstat": (5, 80, "f"),
    "newfstatat": (262, 79, "dp"),
    "statx": (332, 291, "dp"),
    "statfs": (137, 43, "p"),
    "access": (21, None, "p"),
    "faccessat": (269, 48, "dp"),
    "faccessat2": (439, 439, "dp"),
    "readlink": (89, None, "p"),
    "readlinkat": (267, 78, "dp"),
    "getdents64": (217, 61, "f"),
    "chdir": (80, 49, "p"),
    "execve": (59, 221, "p"),
    "mkdir": (83, None, "p"),
    "mkdirat": (258, 34, "dp"),
    "unlink": (87, None, "p"),
    "unlinkat": (263, 35, "dp"),
    "rename": (82, None, "p"),
    "renameat": (264, 38, "dp"),
    "lseek": (8, 62, "f"),
    "fsync": (74, 82, "f"),
    "fdatasync": (75, 83, "f"),
    "ioctl": (16, 29, "fx"),
    "flock": (73, 32, "fL"),
    "fcntl": (72, 25, "fC"),
    "poll": (7, None, ""),
    "ppoll": (271, 73, ""),
    "select": (23, None, ""),
    "pselect6": (270, 72, ""),
    "epoll_wait": (232, None, ""),
    "epoll_pwait": (281, 22, ""),
    "epoll_pwait2": (441, 441, ""),
    "futex": (202, 98, "xF"),
    "nanosleep": (35, 101, ""),
    "clock_nanosleep": (230, 115, ""),
    "restart_syscall": (219, 128, ""),
    "pause": (34, None, ""),
    "rt_sigsuspend": (130, 133, ""),
    "rt_sigtimedwait": (128, 137, ""),
    "wait4": (61, 260, "i"),
    "waitid": (247, 95, ""),
    "connect": (42, 203, "f"),
    "accept": (43, 202, "f"),
    "accept4": (288, 242, "f"),
    "recvfrom": (45, 207, "f"),
    "recvmsg": (47, 212, "f"),
    "recvmmsg": (299, 243, "f"),
    "sendto": (44, 206, "f"),
    "sendmsg": (46, 211, "f"),
    "semop": (65, 193, "i"),
    "semtimedop": (220, 192, "i"),
    "msgrcv": (70, 188, "i"),
    "msgsnd": (69, 189, "i"),
    "sched_yield": (24, 124, ""),
}
_COLUMN = {"x86_64": 0, "aarch64": 1}.get(os.uname().machine)
_NAMES = {} if _COLUMN is None else {entry[_COLUMN]: name for name, entry in CALLS.items()}
POLLS = ("poll", "ppoll", "select", "pselect6", "epoll_wait", "epoll_pwait", "epoll_pwait2")
READS = ("read", "readv", "pread64", "recvfrom", "recvmsg", "recvmmsg", "splice")
WRITES = ("write", "writev", "pwrite64", "sendto", "sendmsg", "sendfile")
PATH_CALLS = tuple(name for name, (_, _, kinds) in CALLS.items() if "p" in kinds)
FILE_CALLS = (*PATH_CALLS, *READS, *WRITES, "fstat", "getdents64", "fsync", "fdatasync", "close")
LOCK_COMMANDS = {7: "F_SETLKW", 38: "F_OFD_SETLKW"}
_FCNTL_COMMANDS = {3: "F_GETFL", 5: "F_GETLK", 6: "F_SETLK", 37: "F_OFD_SETLK", **LOCK_COMMANDS}
_FLOCK_BITS = {1: "LOCK_SH", 2: "LOCK_EX", 4: "LOCK_NB", 8: "LOCK_UN"}
_OPEN_BITS = {os.O_CREAT: "O_CREAT", os.O_TRUNC: "O_TRUNC", os.O_APPEND: "O_APPEND", os.O_CLOEXEC: "O_CLOEXEC"}
_FUTEX_OPERATIONS = {0: "WAIT", 1: "WAKE", 6: "LOCK_PI", 9: "WAIT_BITSET", 11: "WAIT_REQUEUE_PI", 13: "LOCK_PI2"}
_AT_FDCWD = -100
_MOST_POLLED = 1024
_MOST_SHOWN = 4


class TracedCall(NamedTuple):
    name: str
    line: str
    result: int


def call_name(number: int) -> str:
    if number in _NAMES:
        return _NAMES[number]
    try:
        from ptrace.syscall import SYSCALL_NAMES
    except ImportError:  # the one-file release
        return f"syscall_{number}"

    return str(SYSCALL_NAMES.get(number, f"syscall_{number}"))


def argument_kinds(name: str) -> str:
    return CALLS[name][2] if name in CALLS else ""


@dataclass(eq=False, repr=False)
class Call:
    name: str
    line: str
    arguments: list[int] = field(default_factory=list)
    targets: dict[int, str] = field(default_factory=dict)  # the descriptors that it is about
    path: str = ""  # absolute


class Decoder:
    def __init__(self, proc: Proc, names_sockets: bool = True) -> None:
        self._proc, self._names_sockets = proc, names_sockets
        self._connections: dict[int, dict[int, str]] = {}

    def decode(self, pid: int, name: str, arguments: list[int]) -> Call:
        call = Call(name, "", arguments)
        if name in POLLS:
            polled = [self._descriptor(pid, number, call) for number in self._polled(pid, name, arguments)]
            shown = ["[" + ", ".join([*polled[:_MOST_SHOWN], "..."] if polled[_MOST_SHOWN:] else polled) + "]"]
        else:
            shown = [self._argument(pid, kind, value, call) for kind, value in zip(argument_kinds(name), arguments)]
        call.line = f"{name}({', '.join(shown)})"
        return call

    def target(self, pid: int, descriptor: int) -> str:
        """Returns what a descriptor leads to; a socket as `TCP:[here->there]`."""
        link = self._proc.link(f"{pid}/fd/{descriptor}")
        if not (link.startswith("socket:") and self._names_sockets):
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


def timer_of(proc: Proc, pid: int, call: Call) -> float | None:
    """Returns the seconds after which a poll returns by itself, or None where it waits for ever."""
    if call.name not in POLLS or not call.arguments:
        return None
    if "anon_inode:[timerfd]" in call.targets.values():  # as Netty has it. It may wake the thread at any time
        return 0
    value = call.arguments[4 if "select" in call.name else 3 if call.name.startswith("epoll") else 2]
    if call.name in ("poll", "epoll_wait", "epoll_pwait"):
        return None if value & 2**31 else value % 2**31 / 1000
    seconds, fraction = struct.unpack("qq", proc.memory(pid, value, 16).ljust(16, b"\0"))
    return max(0, seconds + fraction / (1e6 if call.name == "select" else 1e9)) if value else None


def _bits(value: int, names: dict[int, str]) -> list[str]:
    return [name for bit, name in names.items() if value & bit]


def _connections(pid: int) -> dict[int, str]:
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
        protocol = "UNIX" if each.family == _socket.AF_UNIX else "TCP" if each.type == _socket.SOCK_STREAM else "UDP"
        if ends := "->".join(filter(None, (address(each.laddr), address(each.raddr)))):
            named[each.fd] = f"{protocol}:[{ends}]"
    return named
