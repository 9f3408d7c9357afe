"""Whether the threads of MPI ranks or an OpenMP team are inside their runtime, by samples of their registers."""

from __future__ import annotations

import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import closing

from ...linux.address_space import Mapping
from ...linux.perf import Sample, sample_threads
from ...linux.procfs import Denied, Proc, parse_syscall
from ..helper import keep_alive
from .memory import AddressSpace
from .reading import Rank

SAMPLES = 400
ENOUGH_SAMPLES = 100
# Seconds, and samples for each second of CPU. The second round is for threads that are seldom in user mode: they
# yield, nap or share a core.
_ROUNDS = ((0.2, 10_000), (1.0, 50_000))
_THREADS_AT_ONCE = 128
_PROGRESS_FUNCTIONS = ("opal_progress", "ucp_worker_progress")
_RANK_NUMBER = re.compile(rb"(?:^|\0)(?:OMPI_COMM_WORLD_RANK|PMIX?_RANK|RANK)=(\d{1,9})\0")
_CALLER_BYTES = 256
_MISSED_FRAME_BYTES = 1024


def find_rank(proc: Proc, pid: int) -> Rank:
    match = _RANK_NUMBER.search(proc.read_all(f"{pid}/environ"))
    return Rank(pid, int(match[1]) if match else -1)


def find_event_threads(proc: Proc, space: AddressSpace) -> list[int]:
    """Returns the threads that the library's own event loop has put to sleep. Open MPI's wake once an hour."""
    found = []
    for tid in proc.numbers(f"{space.pid}/task"):
        if tid == space.pid or b"poll" not in proc.read_all(f"{space.pid}/task/{tid}/wchan"):
            continue
        call = proc.read_all(f"{space.pid}/task/{tid}/syscall")
        if parse_syscall(call):
            stack = proc.memory(space.pid, int(call.split()[-2], 16), _CALLER_BYTES)
            callers = (space.code_at(word) for (word,) in struct.iter_unpack("Q", stack[: len(stack) // 8 * 8]))
            if space.is_runtime(next((code for code in callers if code and not space.is_system(code)), None)):
                found.append(tid)
    return found


def sample_inside(threads: dict[int, AddressSpace]) -> dict[int, list[Sample]] | None:
    """Returns each thread's samples, or None as soon as one thread is seen outside the library."""
    samples: dict[int, list[Sample]] = {tid: [] for tid in threads}
    for seconds, rate in _ROUNDS:
        lacking = [tid for tid in threads if len(samples[tid]) < ENOUGH_SAMPLES]
        for first in range(0, len(lacking), _THREADS_AT_ONCE):
            keep_alive()
            for tid, more in sample_threads(lacking[first : first + _THREADS_AT_ONCE], SAMPLES, seconds, rate).items():
                samples[tid] += more
                if not may_be_inside(threads[tid], more):
                    return None
    return samples


def may_be_inside(space: AddressSpace, samples: list[Sample]) -> bool:
    places = {space.code_at(address) for address in {sample.ip for sample in samples}}
    return all(space.is_runtime(code) or space.is_system(code) for code in places)


def find_anchor(space: AddressSpace, samples: list[Sample], earlier: int) -> int | None:
    """Returns the library's highest stack pointer. None unless it was the library that called the system's code."""
    inside = _in_runtime(space, samples)
    if not inside:
        return None
    anchor = max(sample.sp for sample in samples if sample.ip in inside)
    if anchor < earlier <= anchor + _MISSED_FRAME_BYTES:  # few samples can miss the outermost frame
        anchor = earlier
    return anchor if all(sample.sp < anchor for sample in samples if sample.ip not in inside) else None


def is_in_openmp(space: AddressSpace, samples: list[Sample]) -> bool:
    return all(map(space.is_openmp, _in_runtime(space, samples).values()))


def steady_registers(samples: list[Sample]) -> dict[str, int]:
    """Returns digests of the registers that held steady. A caller's counter that was not pushed is in one of these."""
    steady = {name: it for name, it in samples[0].registers.items() if all(s.registers[name] == it for s in samples)}
    return {name: zlib.crc32(struct.pack("Q", value)) for name, value in steady.items()}


def _in_runtime(space: AddressSpace, samples: list[Sample]) -> dict[int, Mapping]:
    places = {address: space.code_at(address) for address in {sample.ip for sample in samples}}
    return {address: code for address, code in places.items() if code and space.is_runtime(code)}


class ProgressFunctions:
    """The functions that tell a library that polls from one that computes, as in a long reduction."""

    def __init__(self, proc: Proc) -> None:
        self._proc = proc
        self._found: dict[tuple[str, int, int], list[range]] = {}  # by file and part, from the mapping's start

    def were_sampled(self, space: AddressSpace, samples: list[Sample]) -> bool:
        """Raises Denied if the library has none."""
        inside = _in_runtime(space, samples)
        if any(address - code.start in each for address, code in inside.items() for each in self._in(space, code)):
            return True
        if any(code.file_name().startswith("libfabric") for code in inside.values()):
            raise Denied("waiting cannot be told from work in libfabric")
        if not any(self._in(space, code) for code in space.code if space.is_runtime(code)):
            raise Denied(f"neither {' nor '.join(_PROGRESS_FUNCTIONS)} is found in the MPI library")
        return False

    def _in(self, space: AddressSpace, code: Mapping) -> list[range]:
        key = (code.device, code.inode, code.offset)
        if key not in self._found:
            self._found[key] = list(self._read(space, code))
        return self._found[key]

    def _read(self, space: AddressSpace, code: Mapping) -> Iterator[range]:
        try:
            from ...linux.unwind.elf import open_mapped
        except ImportError:
            raise Denied("the MPI library's symbols cannot be read without pyelftools") from None

        if elf := open_mapped(self._proc, space.pid, code):
            with closing(elf):
                bias = elf.bias(code)
                for symbol in map(elf.exported, _PROGRESS_FUNCTIONS):
                    if symbol and bias is not None:
                        start = symbol.start + bias - code.start
                        yield range(start, start + symbol.size)
