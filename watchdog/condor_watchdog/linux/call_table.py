"""The system calls that jobs wait in. python-ptrace knows the rest, but costs more to import than a tick."""

from __future__ import annotations

import os
from typing import NamedTuple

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
