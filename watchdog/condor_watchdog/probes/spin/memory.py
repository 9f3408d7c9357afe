"""What a spinning process has mapped, and digests of its stacks and of its messages to other ranks."""

from __future__ import annotations

import mmap
import os
import re
import struct
import time
import zlib
from collections.abc import Collection, Iterator
from itertools import chain
from typing import NamedTuple

from ...linux.address_space import Mapping, mapping_at, read_maps
from ...linux.procfs import Denied, Proc
from ..helper import keep_alive

# Wheels add a hash after a dash. `libmpir` is a library for big numbers.
_MPI = re.compile(r"libmpi(ch)?[-_.]")
_RUNTIME = re.compile(r"lib(mpi(ch)?(cxx|fort)?|open-pal|open-rte|pmix|uc[pstm]|fabric|event|mca_common)[-_.]|mca_")
_OPENMP = re.compile(r"lib(gomp|i?omp5?)[-.]")
_SYSTEM = re.compile(r"(libc|libpthread|librt|ld)[-.]|\[vdso\]")
_MEMORY_DEVICES = ("/dev/shm/", "/dev/zero", "/dev/hugepages")
STACK_BYTES = 64 << 10
# The waiting function may keep flipping a few variables of its own, so its frame is read several times.
_OWN_FRAME_BYTES = 512
_READS, _READ_STEP_SECONDS = 12, 0.004
_RSEQ = struct.Struct("II12s4xQ")  # the CPU's number twice, zeros, and a small number that goes with the CPU
_MOST_CPUS = 8192
MOST_BYTES = 512 << 20
_ARENA_BYTES = 64 << 20
_PAGES_AT_ONCE = 1 << 16
# The last byte of an entry in `pagemap` has the bit for "present".
_IS_PRESENT = bytes(byte >> 7 for byte in range(256))


class AddressSpace:
    def __init__(self, proc: Proc, pid: int) -> None:
        self.pid = pid
        self.mappings = read_maps(proc, pid)
        self.code = {mapping: mapping.file_name() for mapping in self.mappings if mapping.is_code()}

    def has_mpi(self) -> bool:
        return any(_MPI.match(name) for name in self.code.values())

    def has_openmp(self) -> bool:
        return any(map(self.is_openmp, self.code))

    def has_jvm(self) -> bool:
        return "libjvm.so" in self.code.values()

    def code_at(self, address: int) -> Mapping | None:
        mapping = mapping_at(self.mappings, address)
        return mapping if mapping in self.code else None

    def is_runtime(self, code: Mapping | None) -> bool:
        return code is not None and bool(_RUNTIME.match(self.code[code]) or self.is_openmp(code))

    def is_openmp(self, code: Mapping | None) -> bool:
        return code is not None and bool(_OPENMP.match(self.code[code]))

    def is_system(self, code: Mapping | None) -> bool:
        return code is not None and bool(_SYSTEM.match(self.code[code]))

    def device(self) -> str:
        """Returns a device through which data may move unseen, such as an InfiniBand card or a GPU."""
        paths = (mapping.path for mapping in self.mappings if mapping.path.startswith("/dev/"))
        return next((path for path in paths if not path.startswith(_MEMORY_DEVICES)), "")


class StackAnchor(NamedTuple):
    space: AddressSpace
    tid: int
    address: int


def digest_frames(proc: Proc, places: set[StackAnchor]) -> dict[StackAnchor, list[int]]:
    """Returns each state that the stack was seen in, from each place upwards."""
    above = {place: _digest_above(proc, place) for place in places}
    states: dict[StackAnchor, set[int]] = {place: set() for place in places}
    for _ in range(_READS):
        time.sleep(_READ_STEP_SECONDS)
        for place, seen in states.items():
            seen.add(zlib.crc32(proc.memory(place.space.pid, place.address, _OWN_FRAME_BYTES), above[place]))
    return {place: sorted(seen) for place, seen in states.items()}


def _digest_above(proc: Proc, place: StackAnchor) -> int:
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
    """Returns the stack less its `struct rseq`, where the kernel notes which CPU a thread is on."""
    masked = bytearray(stack)
    for at in range(-address % _RSEQ.size, len(stack) - _RSEQ.size + 1, _RSEQ.size):
        cpu, again, zeros, last = _RSEQ.unpack_from(stack, at)
        if cpu == again < _MOST_CPUS and last < _MOST_CPUS and not any(zeros):
            masked[at : at + _RSEQ.size] = bytes(_RSEQ.size)
    return bytes(masked)


def why_unreadable(proc: Proc) -> str:
    cause = f" (kernel.yama.ptrace_scope is {scope}, and must be 0)" if (scope := proc.yama_scope()) else ""
    return f"the kernel denies reading the ranks' memory{cause}"


def digest_messages(proc: Proc, spaces: list[AddressSpace], teams: Collection[int] = ()) -> int:
    """Returns a digest of the shared memory, and for `teams` of the heap, where OpenMP counts its barriers."""
    digest = 0
    hashed: dict[tuple[str, int, int], int] = {}  # every rank maps the segments of all the others
    room = MOST_BYTES
    for space in spaces:
        digest = zlib.crc32(repr(proc.io(str(space.pid))).encode(), digest)
        with open(f"{proc.root}/{space.pid}/pagemap", "rb", buffering=0) as pagemap:
            shared = [each for each in space.mappings if each.permissions[1::2] == "ws"]
            heap = [each for each in space.mappings if space.pid in teams and _is_heap(each)]
            pages = [_new_pages(pagemap.fileno(), shared, hashed)]
            pages += [_new_pages(pagemap.fileno(), [each], {}) for each in heap]
            for address, size in chain(*pages):
                if (room := room - size) < 0:
                    raise Denied(f"the spinning threads share more than {MOST_BYTES >> 20} MiB of memory")
                digest = zlib.crc32(proc.memory(space.pid, address, size), digest)
    return digest


def _is_heap(mapping: Mapping) -> bool:
    """Returns whether it is malloc's, or a program's own data. A thread's stack and its `struct rseq` are neither."""
    is_arena = not mapping.path and mapping.start % _ARENA_BYTES == 0
    return mapping.permissions == "rw-p" and (mapping.path == "[heap]" or mapping.is_file() or is_arena)


def _new_pages(
    pagemap: int, mappings: list[Mapping], hashed: dict[tuple[str, int, int], int]
) -> Iterator[tuple[int, int]]:
    """Runs of pages that are present, since reading any other shared page would allocate it."""
    step = _PAGES_AT_ONCE * mmap.PAGESIZE
    for mapping in mappings:
        for start in range(mapping.start, mapping.end, step):
            keep_alive()
            count = min(step, mapping.end - start) // mmap.PAGESIZE
            entries = os.pread(pagemap, 8 * count, start // mmap.PAGESIZE * 8)
            present = int.from_bytes(entries[7::8].translate(_IS_PRESENT), "little")  # a byte for each page
            part = (mapping.device, mapping.inode, mapping.offset + start - mapping.start)
            new = (present & ~hashed.get(part, 0)).to_bytes(count + 1, "little")
            hashed[part] = present | hashed.get(part, 0)
            end = 0
            while (first := new.find(1, end)) >= 0:
                end = min(new.find(0, first), first + 1024)
                yield start + first * mmap.PAGESIZE, (end - first) * mmap.PAGESIZE
