"""Where threads are: from /proc for those that wait, and from a sample for those that run."""

from __future__ import annotations

import time

from ...linux.maps import Mapping, mapping_at
from ...linux.perf import Sample, sample_threads
from ...linux.proc import Denied, Gone, Proc

_COPIED_BYTES = 32 * 1024
_TRIES = 3
_MOST_SAMPLED = 8  # of one process, whose busy threads mostly do the same
_SAMPLES = 3  # one may fall into code that has no unwind table
_SAMPLE_SECONDS = 0.3


def of_waiting(proc: Proc, pid: int, tid: int, mappings: list[Mapping]) -> Sample | None:
    """None for a thread that keeps running, has ended or is denied to us."""
    try:
        for _ in range(_TRIES):
            before = proc.run_counters(pid, tid)
            words = proc.read(f"{pid}/task/{tid}/syscall").split()
            if len(words) < 3:
                return None
            sp, ip = int(words[-2], 16), int(words[-1], 16)
            # What lies beyond the stack may be a device, or shared memory that a read would allocate.
            stack = mapping_at(mappings, sp)
            copy = proc.memory(pid, sp, min(_COPIED_BYTES, stack.end - sp)) if stack else b""
            if proc.run_counters(pid, tid) == before:
                return Sample(ip, sp, {}, copy)
            time.sleep(0.001)
    except (Gone, Denied, ValueError):
        pass
    return None


def of_running(tids: list[int]) -> dict[int, list[Sample]]:
    try:
        return sample_threads(tids[:_MOST_SAMPLED], _SAMPLES, _SAMPLE_SECONDS, stack_bytes=_COPIED_BYTES)
    except Denied:
        return {}
