"""The files of /proc that can be read without disturbing or waiting for a process."""

from __future__ import annotations

import os
import time
from typing import NamedTuple, Optional

TICKS_PER_SECOND = 100  # USER_HZ, the unit of CPU times in /proc on every supported machine
PAGE_BYTES = os.sysconf("SC_PAGESIZE")  # up to 64 kB on aarch64 and POWER
DENIED = -1
UNINTERRUPTIBLE = "DI"  # some file systems wait in state I, which adds nothing to the load
_SIGCHLD_BIT = 1 << 16


class Gone(Exception):
    """The process has ended."""


class Denied(Exception):
    """The kernel does not show this to us."""


class Stat(NamedTuple):
    pid: int
    name: str
    state: str
    parent: int
    group: int
    session: int
    faults: int
    child_faults: int
    major_faults: int  # those that waited for storage, its ended children's included
    user: int
    system: int
    child_cpu: int
    threads: int
    started: int
    ignores_children: int

    def age(self) -> float:
        return max(0.0, time.clock_gettime(time.CLOCK_BOOTTIME) - self.started / TICKS_PER_SECOND)

    def has_ended(self) -> bool:
        """Returns whether all threads have ended. A main thread that has left before the others is a zombie too."""
        return self.state in "ZX" and self.threads <= 1


class Io(NamedTuple):
    read: int = DENIED  # bytes, by calls such as read but not recv
    written: int = DENIED
    writes: int = DENIED  # calls
    fetched: int = DENIED  # bytes from storage
    dirtied: int = DENIED  # bytes of pages that it has given storage to write
    cancelled: int = DENIED  # and of those that it has truncated or deleted in time


def parse_stat(data: bytes) -> Stat:
    # The name may hold anything, brackets and newlines included, so the last bracket ends it.
    head, _, tail = data.rpartition(b") ")
    pid, _, name = head.partition(b" (")
    fields = tail.split(None, 31)  # from the third of proc_pid_stat(5) on
    if len(fields) < 32:
        raise ValueError("stat is cut short")
    state, parent, group, session, _, _, _, minor, child_minor, major, child_major = fields[:11]
    user, system, child_user, child_system, _, _, threads, _, started = fields[11:20]
    ignored_signals = fields[30]
    faults = int(minor) + int(major), int(child_minor) + int(child_major), int(major) + int(child_major)
    cpu = int(user), int(system), int(child_user) + int(child_system)
    rest = int(threads), int(started), int(bool(int(ignored_signals) & _SIGCHLD_BIT))
    family = int(parent), int(group), int(session)
    return Stat(int(pid), os.fsdecode(name), state.decode(), *family, *faults, *cpu, *rest)


def parse_fields(data: bytes) -> dict[bytes, bytes]:
    """Returns `name: value` lines, as in status and fdinfo."""
    return {name: value.strip() for name, _, value in (line.partition(b":") for line in data.split(b"\n"))}


def parse_syscall(data: bytes) -> list[int]:
    """Returns the call's number and six arguments; empty for a thread that is running or outside any call."""
    words = data.split()
    return [int(words[0]), *(int(word, 16) for word in words[1:7])] if len(words) >= 7 else []


class Proc:
    def __init__(self, root: str = "/proc") -> None:
        self.root = root

    def read(self, name: str) -> bytes:
        """Returns one small file. OS errors become Gone or Denied here."""
        try:
            descriptor = os.open(f"{self.root}/{name}", os.O_RDONLY)
            try:
                return os.read(descriptor, 4096)
            finally:
                os.close(descriptor)
        except OSError as error:
            raise _typed(error) from None

    def read_all(self, name: str) -> bytes:
        """Returns a whole file, or nothing where it cannot be read."""
        try:
            with open(f"{self.root}/{name}", "rb", buffering=0) as file:
                return file.readall()
        except OSError:
            return b""

    def environment(self, pid: int | str) -> dict[str, str]:
        """Returns the variables that a process was started with. This can block on one in D state."""
        entries = (entry.partition("=") for entry in os.fsdecode(self.read_all(f"{pid}/environ")).split("\0"))
        return {name: value for name, _, value in entries if name}

    def link(self, name: str) -> str:
        """Returns a link's target, or nothing. Unlike a stat, this never asks the file system behind the link."""
        try:
            return os.readlink(f"{self.root}/{name}")
        except OSError:
            return ""

    def executable(self, pid: int) -> str:
        """Returns the name of a process's executable, or nothing."""
        return os.path.basename(self.link(f"{pid}/exe").removesuffix(" (deleted)"))

    def numbers(self, folder: str = "") -> list[int]:
        try:
            return [int(name) for name in os.listdir(f"{self.root}/{folder}") if name.isdigit()]
        except OSError as error:
            raise _typed(error) from None

    def stat(self, pid: int, tid: int = 0) -> Stat:
        try:
            return parse_stat(self.read(f"{pid}/task/{tid}/stat" if tid else f"{pid}/stat"))
        except ValueError:
            raise Gone from None

    def find(self, pid: int, tid: int = 0) -> Optional[Stat]:
        try:
            return self.stat(pid, tid)
        except (Gone, Denied):
            return None

    def stat_field(self, pid: int, index: int) -> Optional[int]:
        """Returns a number that `Stat` leaves out, by its place after the name; None where it cannot be read."""
        fields = self.read_all(f"{pid}/stat").rpartition(b") ")[2].split()
        return int(fields[index]) if index < len(fields) else None

    def is_process(self, pid: int) -> bool:
        """Returns whether the id is a process's. A thread's leads to a folder too, though /proc does not list it."""
        return os.access(f"{self.root}/{pid}", os.F_OK) and b"\nTgid:\t%d\n" % pid in self.read_all(f"{pid}/status")

    def run_counters(self, pid: int, tid: int) -> tuple[int, int]:
        """Returns two numbers that stay the same for as long as the thread does not run."""
        try:
            runtime, _, slices = self.read(f"{pid}/task/{tid}/schedstat").split()
            if slices != b"0":
                return int(runtime), int(slices)
        except (Gone, ValueError):
            pass  # some kernels have no schedstat, or leave it at zero
        status = parse_fields(self.read_all(f"{pid}/task/{tid}/status"))
        try:
            return int(status[b"nonvoluntary_ctxt_switches"]), int(status[b"voluntary_ctxt_switches"])
        except (KeyError, ValueError):
            raise Gone from None

    def wakes(self, pid: int, tid: int) -> int:
        """Returns how often the thread has gone to sleep by itself, or DENIED."""
        count = self.read_all(f"{pid}/task/{tid}/status").partition(b"\nvoluntary_ctxt_switches:")[2].split()[:1]
        return int(count[0]) if count else DENIED

    def wchan(self, pid: int, tid: int) -> str:
        """Returns the kernel function that a thread sleeps in. Some kernels before 5.16 show none for any thread."""
        return self.read_all(f"{pid}/task/{tid}/wchan").decode(errors="replace").strip().removeprefix("0")

    def io(self, task: str) -> Io:
        try:
            rchar, wchar, _, syscw, read_bytes, write_bytes, cancelled = self.read(f"{task}/io").split()[1:14:2]
            return Io(int(rchar), int(wchar), int(syscw), int(read_bytes), int(write_bytes), int(cancelled))
        except (Gone, Denied, ValueError):
            return Io()

    def children(self, pid: int, tid: int) -> list[int]:
        return [int(word) for word in self.read_all(f"{pid}/task/{tid}/children").split()]

    def descriptors(self, pid: int) -> dict[int, str]:
        try:
            return {number: self.link(f"{pid}/fd/{number}") for number in self.numbers(f"{pid}/fd")}
        except (Gone, Denied):
            return {}

    def is_for_writing(self, pid: int, descriptor: int) -> bool:
        try:
            return bool(os.lstat(f"{self.root}/{pid}/fd/{descriptor}").st_mode & 0o200)  # the link's mode tells
        except OSError:
            return False

    def yama_scope(self) -> int:
        scope = self.read_all("sys/kernel/yama/ptrace_scope").strip()
        return int(scope) if scope.isdigit() else 0

    def last_pid(self) -> int:
        """Returns the pid given out last in our namespace; 0 where that is not shown."""
        word = self.read_all("loadavg").rpartition(b" ")[2].strip()
        return int(word) if word.isdigit() else 0

    def memory(self, pid: int, address: int, size: int) -> bytes:
        """Returns a process's memory, or nothing. This can block on a process in D state, so only helpers call it."""
        try:
            with open(f"{self.root}/{pid}/mem", "rb", buffering=0) as file:
                return os.pread(file.fileno(), size, address)
        except (OSError, OverflowError):
            return b""


def exists(pid: int) -> bool:
    """Returns whether there is such a process, even if `hidepid` keeps it out of /proc."""
    try:
        os.getsid(pid)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _typed(error: OSError) -> Exception:
    return Gone() if isinstance(error, (FileNotFoundError, ProcessLookupError)) else Denied(error.strerror)


def inner_id(proc: Proc, pid: int, tid: int) -> int:
    ids = parse_fields(proc.read_all(f"{pid}/task/{tid}/status")).get(b"NSpid", b"").split()
    return int(ids[-1]) if ids else tid
