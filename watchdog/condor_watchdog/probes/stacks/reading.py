"""Reads the job's stacks, in a helper. Each process is answered alone, so that a hang loses only the rest."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...linux.maps import Mapping, read_maps
from ...linux.perf import Sample
from ...linux.proc import Proc
from ...masking import MASK, mask_secrets
from ..helper import keep_alive
from . import python, registers
from .model import Frame, ProcessStacks, Stack
from .pickled import restore_sources

if TYPE_CHECKING:
    from .native import NativeReader

_RANK = re.compile(rb"(?:^|\0)(?:OMPI_COMM_WORLD_RANK|PMIX?_RANK|RANK)=(\d{1,6})(?=\0)")
_MOST_TIMEOUTS = 2


def read_stacks(proc: Proc, threads: dict[int, list[int]], seconds: float) -> Iterator[ProcessStacks]:
    """`threads` are by process, the likeliest cause first. A process may come again, with source lines."""
    reader = _Reader(proc, time.monotonic() + seconds)
    processes = []
    for pid, tids in threads.items():
        if reader.is_late():
            return
        processes.append(reader.read(pid, tids))
        yield processes[-1]
    # Last, since these touch more of the job's files, and debugging data is slow to parse.
    yield from restore_sources(proc, processes)
    yield from filter(reader.add_lines, processes)


class _Reader:
    def __init__(self, proc: Proc, deadline: float) -> None:
        self._proc = proc
        self._deadline = deadline
        self._py_spy = python.find_py_spy()
        self._timeouts = 0
        self._native: NativeReader | None = None
        try:
            from . import native
        except ImportError:  # the one-file release has no libraries
            return
        self._native = native.NativeReader(proc)

    def is_late(self) -> bool:
        keep_alive()
        return time.monotonic() > self._deadline

    def read(self, pid: int, tids: list[int]) -> ProcessStacks:
        process = ProcessStacks(pid, missing=[] if self._native else ["pyelftools"])
        mappings = read_maps(self._proc, pid)
        if rank := _RANK.search(self._proc.read_all(f"{pid}/environ")):
            process.rank = int(rank[1])
        stacks, pointers = self._read_native(pid, tids, mappings)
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
        return process

    def add_lines(self, process: ProcessStacks) -> bool:
        """Whether any were found."""
        for stack in process.stacks:
            if self._native and not self.is_late():
                stack.native = [self._native.with_line(frame) for frame in stack.native]
        return any(frame.line for stack in process.stacks for frame in stack.native)

    def _read_native(
        self, pid: int, tids: list[int], mappings: list[Mapping]
    ) -> tuple[dict[int, Stack], dict[int, int]]:
        """The stacks, and each thread's stack pointer or 0."""
        native, stacks, pointers = self._native, {}, dict.fromkeys(tids, 0)
        unwinder = native.unwinder(pid, mappings) if native else None

        def note(tid: int, samples: list[Sample]) -> None:
            pointers[tid] = samples[0].sp if samples else 0
            if native and unwinder and samples:
                frames, complete = native.frames(pid, unwinder, samples)
                stacks[tid] = Stack([tid], frames, complete=complete)

        for tid in tids:
            if not self.is_late() and (sample := registers.of_waiting(self._proc, pid, tid, mappings)):
                note(tid, [sample])
        running = [tid for tid in tids if not pointers[tid]]
        for tid, samples in registers.of_running(running).items() if running and not self.is_late() else ():
            waiting = None if samples else registers.of_waiting(self._proc, pid, tid, mappings)  # a poller
            note(tid, [waiting] if waiting else samples)
        return stacks, pointers

    def _dump(self, pid: int) -> list[python.PythonThread]:
        try:
            return (
                python.dump(self._proc, self._py_spy, pid) if self._py_spy and self._timeouts < _MOST_TIMEOUTS else []
            )
        except TimeoutError:
            self._timeouts += 1
            return []

    def _name(self, pid: int, tid: int) -> str:
        name = self._proc.read_all(f"{pid}/task/{tid}/comm").decode(errors="replace").strip()
        scheme, separator, _ = name.partition("://")  # the kernel cuts a name short, so a URL's user looks like a host
        return scheme + separator + MASK if separator else mask_secrets(name)
