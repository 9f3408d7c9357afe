"""Reads the stacks of a job that has been found stuck. They are evidence only, so no verdict waits for them.

A helper reads them and answers for each process alone, so that a hang loses only the rest.
"""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from ...linux.address_space import Mapping, mapping_at, read_maps
from ...linux.interpreters import interpreter_of
from ...linux.perf import Sample, sample_threads
from ...linux.procfs import Denied, Gone, Proc
from ...masking import MASK, mask_secrets
from ...storage.codec import restore
from ..base import Probe, ProbeContext
from ..helper import keep_alive, run_helper
from ..spin.mpi import find_rank
from . import origin, python
from .bash import read_bash
from .model import Frame, ProcessStacks, Stack
from .python import restore_sources

_LAST_PROCESS_SECONDS = 1.0
if TYPE_CHECKING:
    from .native import NativeReader

_MOST_TIMEOUTS = 2
_COPIED_BYTES = 32 * 1024
_TRIES = 3
_MOST_SAMPLED = 8  # of one process, whose busy threads mostly do the same
_SAMPLES = 3  # one may fall into code that has no unwind table
_SAMPLE_SECONDS = 0.3


@dataclass
class StackReading:
    processes: list[ProcessStacks] = field(default_factory=list)
    unavailable: str = ""  # why some or all are missing
    is_late: bool = False  # that is for lack of time


class StackProbe(Probe[StackReading, None]):
    subject = "The job's stacks"

    def __init__(self, threads: dict[int, list[int]], seconds: float) -> None:
        """`threads` are by process, the likeliest cause first."""
        self._threads = threads
        self._seconds = seconds

    def collect(self, context: ProbeContext, memory: None) -> StackReading:
        if not context.options.site.allow_stacks:
            return StackReading(unavailable="this site does not allow it (AllowStacks)")
        if not self._threads or self._seconds <= _LAST_PROCESS_SECONDS:
            return StackReading(
                [], "no time was left" if self._threads else "no thread was in sight", bool(self._threads)
            )

        def work() -> Iterable[ProcessStacks]:
            return read_stacks(context.proc, self._threads, self._seconds - _LAST_PROCESS_SECONDS)

        answers = run_helper(context.folder, "stacks", work, self._seconds)
        if answers.failure:
            context.folder.log(f"Stacks: {answers.failure}")
        processes = list({each.pid: each for each in restore(list[ProcessStacks], answers.values)}.values())
        missing = " and ".join(sorted({name for each in processes for name in each.missing}))
        late = "time ran out" if len(processes) < len(self._threads) else ""
        why = answers.failure or (f"this installation lacks {missing}" if missing else late)
        return StackReading(processes, why, bool(late or answers.failure) or any(each.is_late for each in processes))


def read_stacks(proc: Proc, threads: dict[int, list[int]], seconds: float) -> Iterator[ProcessStacks]:
    """Yields each process's stacks in the order of `threads`. A process may come again, with source lines."""
    reader = StackReader(proc, time.monotonic() + seconds)
    processes = []
    for pid, tids in threads.items():
        if reader.is_late():
            return
        processes.append(reader.read(pid, tids))
        yield processes[-1]
    # Last, since these touch more of the job's files, and debugging data is slow to parse.
    yield from origin.adopt_tools(processes)
    yield from filter(reader.add_script, processes)
    yield from restore_sources(proc, processes)
    yield from filter(reader.add_lines, processes)


class StackReader:
    def __init__(self, proc: Proc, deadline: float) -> None:
        self._proc = proc
        self._deadline = deadline
        self._py_spy = python.find_py_spy()
        self._timeouts = 0

    @cached_property
    def _native(self) -> NativeReader | None:
        try:
            from .native import NativeReader
        except ImportError:  # the one-file release may lack pyelftools
            return None
        return NativeReader(self._proc)

    def is_late(self) -> bool:
        keep_alive()
        return time.monotonic() > self._deadline

    def read(self, pid: int, tids: list[int], unwinds: bool = True) -> ProcessStacks:
        """Returns a process's stacks. Without native frames they cost a tenth."""
        process = ProcessStacks(pid, missing=["pyelftools"] if unwinds and not self._native else [])
        mappings = read_maps(self._proc, pid)
        process.rank = find_rank(self._proc, pid).number
        stacks, pointers = self._read_native(pid, tids, mappings, self._native if unwinds else None)
        first_name = self._name(pid, pid)
        process.names = {str(tid): name for tid in tids if (name := self._name(pid, tid)) not in ("", first_name)}
        if any(each.file_name() == "libjvm.so" for each in mappings):
            process.runtime = "jvm"
            if first_name == "java" and len(tids) > 1:  # the launcher runs `main` in its second thread, unnamed
                process.names.setdefault(str(sorted(tids, key=lambda tid: (tid < pid, tid))[1]), "main")
        if python.is_python(mappings):
            process.runtime = "python"
            process.missing += [] if self._py_spy else ["py-spy"]
            for tid, thread in python.by_tid(self._proc, pid, self._dump(pid), pointers, mappings).items():
                stacks.setdefault(tid, Stack([tid])).python = thread.frames
                if thread.name and tid != pid:
                    process.names[str(tid)] = mask_secrets(thread.name)[:60]
        distinct: dict[tuple[Frame, ...], Stack] = {}
        for tid, stack in stacks.items():
            if stack.frames() and (first := distinct.setdefault(tuple(stack.frames()), stack)) is not stack:
                first.tids.append(tid)
        process.stacks = list(distinct.values())
        process.is_late = self.is_late() or (process.runtime == "python" and self._timeouts > 0)
        return process

    def add_script(self, process: ProcessStacks) -> bool:
        """Adds where a bash is, and returns whether it runs a script."""
        if not self.is_late() and interpreter_of(self._proc, process.pid) == "bash":
            process.script = read_bash(self._proc, process.pid, read_maps(self._proc, process.pid))
        return process.script is not None

    def add_lines(self, process: ProcessStacks) -> bool:
        """Adds source lines to native frames, and returns whether any were found."""
        for stack in process.stacks:
            if self._native and not self.is_late():
                stack.native = [self._native.with_line(frame) for frame in stack.native]
        return any(frame.line for stack in process.stacks for frame in stack.native)

    def _read_native(
        self, pid: int, tids: list[int], mappings: list[Mapping], native: NativeReader | None
    ) -> tuple[dict[int, Stack], dict[int, int]]:
        """Returns the stacks, and each thread's stack pointer or 0."""
        stacks, pointers = {}, dict.fromkeys(tids, 0)
        unwinder = native.unwinder(pid, mappings) if native else None

        def note(tid: int, samples: list[Sample]) -> None:
            pointers[tid] = samples[0].sp if samples else 0
            if native and unwinder and samples:
                frames, complete = native.frames(pid, unwinder, samples)
                stacks[tid] = Stack([tid], frames, complete=complete)

        for tid in tids:
            if not self.is_late() and (sample := of_waiting(self._proc, pid, tid, mappings)):
                note(tid, [sample])
        running = [tid for tid in tids if not pointers[tid]]
        for tid, samples in of_running(running).items() if running and not self.is_late() else ():
            waiting = None if samples else of_waiting(self._proc, pid, tid, mappings)  # a poller
            note(tid, [waiting] if waiting else samples)
        return stacks, pointers

    def _dump(self, pid: int) -> list[python.PythonThread]:
        try:
            is_worth_it = self._timeouts < _MOST_TIMEOUTS
            return python.dump(self._proc, self._py_spy, pid) if self._py_spy and is_worth_it else []
        except TimeoutError:
            self._timeouts += 1
            return []

    def _name(self, pid: int, tid: int) -> str:
        name = self._proc.read_all(f"{pid}/task/{tid}/comm").decode(errors="replace").strip()
        scheme, separator, _ = name.partition("://")  # the kernel cuts a name short, so a URL's user looks like a host
        return scheme + separator + MASK if separator else mask_secrets(name)


def of_waiting(proc: Proc, pid: int, tid: int, mappings: list[Mapping]) -> Sample | None:
    """Returns a waiting thread's registers, or None for one that keeps running, has ended or is denied to us."""
    with suppress(Gone, Denied, ValueError):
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
    return None


def of_running(tids: list[int]) -> dict[int, list[Sample]]:
    try:
        return sample_threads(tids[:_MOST_SAMPLED], _SAMPLES, _SAMPLE_SECONDS, stack_bytes=_COPIED_BYTES)
    except Denied:
        return {}
