"""Digests of the frames above a wait, which stay as they are until the call returns."""

from __future__ import annotations

import struct
import time
import zlib
from typing import NamedTuple

from ...linux.maps import mapping_at
from ...linux.proc import Denied, Proc
from .libraries import AddressSpace

STACK_BYTES = 64 << 10
# The waiting function may keep flipping a few variables of its own, so its frame is read several times.
_OWN_FRAME_BYTES = 512
_READS, _READ_STEP_SECONDS = 12, 0.004
_RSEQ = struct.Struct("II12s4xQ")  # the CPU's number twice, zeros, and a small number that goes with the CPU
_MOST_CPUS = 8192


class Place(NamedTuple):
    space: AddressSpace
    tid: int
    address: int


def digest_frames(proc: Proc, places: set[Place]) -> dict[Place, list[int]]:
    """Each state that the stack was seen in, from each place upwards."""
    above = {place: _digest_above(proc, place) for place in places}
    states: dict[Place, set[int]] = {place: set() for place in places}
    for _ in range(_READS):
        time.sleep(_READ_STEP_SECONDS)
        for place, seen in states.items():
            seen.add(zlib.crc32(proc.memory(place.space.pid, place.address, _OWN_FRAME_BYTES), above[place]))
    return {place: sorted(seen) for place, seen in states.items()}


def _digest_above(proc: Proc, place: Place) -> int:
    space, tid, address = place
    mapping = mapping_at(space.mappings, address)
    if mapping is None:
        return 0
    stack = proc.memory(space.pid, address, min(STACK_BYTES, mapping.end - address))
    if not stack:
        proc.stat(space.pid)  # it may be Gone
        raise Denied(why_unreadable(proc))
    return zlib.crc32((stack if tid == space.pid else without_cpu_number(stack, address))[_OWN_FRAME_BYTES:])


def without_cpu_number(stack: bytes, address: int) -> bytes:
    """Above every stack but the main thread's lies its `struct rseq`, where the kernel notes which CPU it is on."""
    masked = bytearray(stack)
    for at in range(-address % _RSEQ.size, len(stack) - _RSEQ.size + 1, _RSEQ.size):
        cpu, again, zeros, last = _RSEQ.unpack_from(stack, at)
        if cpu == again < _MOST_CPUS and last < _MOST_CPUS and not any(zeros):
            masked[at : at + _RSEQ.size] = bytes(_RSEQ.size)
    return bytes(masked)


def why_unreadable(proc: Proc) -> str:
    scope = proc.read_all("sys/kernel/yama/ptrace_scope").strip()
    cause = f" (kernel.yama.ptrace_scope is {int(scope)}, and must be 0)" if scope.isdigit() and int(scope) else ""
    return f"the kernel denies reading the ranks' memory{cause}"
