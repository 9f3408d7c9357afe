"""Samples the registers of running threads with `perf_event_open`, which neither stops nor signals them."""

from __future__ import annotations

import ctypes
import errno
import mmap
import os
import struct
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

from .procfs import Denied, Gone, Proc


class Sample(NamedTuple):
    ip: int
    sp: int
    registers: dict[str, int]  # the callee-saved ones, the frame pointer and any link register, by name
    stack: bytes  # from `sp` upwards at that moment, if it was asked for


class SamplingDenied(Denied):
    """Its text says why, and names the sysctl if one is the cause."""


class _Machine(NamedTuple):
    call: int  # the number of perf_event_open
    registers: dict[str, int]  # their bits in the kernel's asm/perf_regs.h, in rising order


_MACHINES = {
    "x86_64": _Machine(298, {"rbx": 1, "rbp": 6, "sp": 7, "ip": 8, "r12": 20, "r13": 21, "r14": 22, "r15": 23}),
    "aarch64": _Machine(241, {**{f"x{number}": number for number in range(19, 31)}, "sp": 31, "ip": 32}),
}
_SOFTWARE = _TASK_CLOCK = 1
_WITH_REGISTERS, _WITH_STACK = 1 << 12, 1 << 13
_NOT_KERNEL, _NOT_HYPERVISOR = 1 << 5, 1 << 6
_CLOSE_ON_EXEC = 8
_SAMPLE_RECORD = 9
_ABI_64 = 2
_HEAD_OFFSET = 1024  # of data_head, in the buffer's first page
_POLL_SECONDS = 0.005


def sample_threads(
    tids: Iterable[int], count: int, seconds: float, rate: int = 2000, stack_bytes: int = 0
) -> dict[int, list[Sample]]:
    """Returns up to `count` samples of each thread. `rate` is per second of a thread's own CPU time.

    The buffers count as locked memory, and all of a user's together may get only 8 MB: sample in batches.
    """
    samples: dict[int, list[Sample]] = {tid: [] for tid in tids}
    deadline = time.monotonic() + seconds
    with ExitStack() as cleanup:
        pending = {}
        for tid in samples:
            try:
                pending[tid] = cleanup.enter_context(_Sampler(tid, count, rate, stack_bytes))
            except Gone:
                continue
        while pending:
            time.sleep(_POLL_SECONDS)
            late = time.monotonic() > deadline
            for tid in [tid for tid, sampler in pending.items() if late or sampler.has_enough()]:
                samples[tid] = pending.pop(tid).finish()
    return samples


class _Sampler:
    """The kernel ends the sampling when the descriptor and its mapping go, so we may die at any moment."""

    def __init__(self, tid: int, count: int, rate: int, stack_bytes: int) -> None:
        machine = _MACHINES.get(os.uname().machine)
        if machine is None:
            raise SamplingDenied(f"threads cannot be sampled on {os.uname().machine}")
        self._names, self._count, self._stack_bytes = list(machine.registers), count, stack_bytes // 8 * 8
        self._record_bytes = 16 + 8 * len(self._names) + (16 + self._stack_bytes if self._stack_bytes else 0)
        pages = 1 << (count * self._record_bytes // mmap.PAGESIZE).bit_length()
        descriptor = _open_event(machine, tid, rate, self._stack_bytes)
        try:
            # Writable, so that the kernel stops at the end of the buffer and overwrites nothing.
            self._buffer = mmap.mmap(descriptor, (1 + pages) * mmap.PAGESIZE)
        except OSError:
            raise SamplingDenied("no locked memory is left for samples (kernel.perf_event_mlock_kb)") from None
        finally:
            os.close(descriptor)

    def __enter__(self) -> _Sampler:
        return self

    def __exit__(self, *_: object) -> None:
        self._buffer.close()

    def has_enough(self) -> bool:
        return self._filled() >= self._count * self._record_bytes

    def finish(self) -> list[Sample]:
        data = self._buffer[mmap.PAGESIZE : mmap.PAGESIZE + self._filled()]
        self._buffer.close()
        return list(parse_samples(data, self._names, self._stack_bytes > 0))[: self._count]

    def _filled(self) -> int:
        return int(struct.unpack_from("Q", self._buffer, _HEAD_OFFSET)[0])


def parse_samples(data: bytes, names: list[str], with_stack: bool) -> Iterator[Sample]:
    """Yields the samples in a buffer, without those of 32-bit code."""
    values = struct.Struct(f"{len(names)}Q")
    start = 0
    while start + 16 <= len(data):
        kind, _, size, abi = struct.unpack_from("IHHQ", data, start)
        end = start + size
        if size == 0 or end > len(data):
            return
        if kind == _SAMPLE_RECORD and abi == _ABI_64:
            registers = dict(zip(names, values.unpack_from(data, start + 16)))
            stack = b""
            if with_stack:  # its room, its bytes, and how many of those could be copied
                stack = data[start + 24 + values.size : end - 8][: struct.unpack_from("Q", data, end - 8)[0]]
            yield Sample(registers.pop("ip"), registers.pop("sp"), registers, stack)
        start = end


def _open_event(machine: _Machine, tid: int, rate: int, stack_bytes: int) -> int:
    contents = _WITH_REGISTERS | (_WITH_STACK if stack_bytes else 0)
    mask = sum(1 << bit for bit in machine.registers.values())
    layout = struct.Struct("IIQQQ8xQ32xQI4x")  # perf_event_attr, as far as sample_stack_user
    flags = _NOT_KERNEL | _NOT_HYPERVISOR
    attributes = layout.pack(_SOFTWARE, layout.size, _TASK_CLOCK, 10**9 // rate, contents, flags, mask, stack_bytes)
    any_cpu = no_group = -1
    descriptor: int = ctypes.CDLL(None, use_errno=True).syscall(
        ctypes.c_long(machine.call),
        ctypes.create_string_buffer(attributes),
        *map(ctypes.c_long, (tid, any_cpu, no_group, _CLOSE_ON_EXEC)),
    )
    if descriptor >= 0:
        return descriptor
    if ctypes.get_errno() == errno.ESRCH:
        raise Gone
    raise SamplingDenied(why_denied(ctypes.get_errno(), Proc()))


def why_denied(error: int, proc: Proc) -> str:
    if error not in (errno.EACCES, errno.EPERM):
        return f"the kernel cannot sample threads ({os.strerror(error)})"
    level = proc.read_all("sys/kernel/perf_event_paranoid").strip()
    if level.isdigit() and int(level) > 2:
        return f"the kernel denies sampling (kernel.perf_event_paranoid is {int(level)}, and must be 2 or less)"
    return "the kernel denies sampling (a seccomp filter, SELinux, or a process that is not dumpable)"
