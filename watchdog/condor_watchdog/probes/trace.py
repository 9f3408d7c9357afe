"""An on-demand probe: a short trace of the busy threads, for jobs that have consented to it."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Optional

from .. import limits
from ..linux.address_space import program_name
from ..linux.procfs import Denied, Gone, Proc, parse_syscall
from ..linux.syscalls import Decoder, TracedCall, call_name
from ..storage.codec import restore
from .base import Probe, ProbeContext
from .helper import keep_alive, run_helper
from .processes.probe import sample_of
from .processes.sample import Thread

_THREAD_SECONDS = 2.0
_GLANCES = 10
_GLANCE_STEP = 0.002
# A tracer's interrupt makes these fail with EINTR, or cuts them short, if it finds the thread asleep in one.
_FRAGILE = ("epoll", "rt_sigtimedwait", "sem", "read", "recv", "write", "send", "accept", "connect", "io_", "splice")


@dataclass(eq=False, repr=False)
class ThreadTrace:
    """The calls that one thread made."""

    calls: list[TracedCall]
    pid: int = 0
    name: Optional[str] = None  # of its process


@dataclass(eq=False, repr=False)
class Trace:
    """The traces of the threads, by tid."""

    threads: dict[str, ThreadTrace] = field(default_factory=dict)
    unavailable: str = ""


class TraceProbe(Probe[Trace, None]):
    subject = "A trace"

    def __init__(self, tids: list[str], calls: int, goes_on: Callable[[list[TracedCall]], object]) -> None:
        """It records so many calls of each thread, and stops at the first whose calls fail `goes_on`."""
        self._tids = tids
        self._calls = calls
        self._goes_on = goes_on

    def collect(self, context: ProbeContext, memory: None) -> Trace:
        sample = sample_of(context.seen)
        threads = [thread for thread in sample.threads if str(thread.tid) in self._tids] if sample else []
        patience = limits.TRACE_SECONDS + 2
        answers = run_helper(context.folder, "trace", lambda: self._trace(context.proc, threads), patience)
        trace = Trace(unavailable=answers.failure and f"the trace failed: {answers.failure}")
        for part in (restore(Trace, value) for value in answers.values):
            trace.threads.update(part.threads)
            trace.unavailable = part.unavailable or trace.unavailable
        return trace

    def _trace(self, proc: Proc, threads: list[Thread]) -> Iterator[Trace]:
        from ..linux.ptrace import record_calls, tells_entry_from_exit

        try:
            if not tells_entry_from_exit():
                raise Denied("tracing could disturb the job on this kernel, and needs Linux 5.3 or newer")
        except Denied as why:
            yield Trace(unavailable=str(why))
            return
        deadline = time.monotonic() + limits.TRACE_SECONDS
        if _sleeps_in_fragile_call(proc, threads):
            return
        for thread in threads:
            if time.monotonic() > deadline:
                yield Trace(unavailable=f"the busy threads cannot all be traced in {limits.TRACE_SECONDS} s")
                return
            until = min(deadline, time.monotonic() + _THREAD_SECONDS)
            try:
                calls = record_calls(thread.pid, thread.tid, self._calls, until, Decoder(proc))
            except Denied as why:
                yield Trace(unavailable=str(why) if proc.find(thread.pid) else "")
                return
            name = program_name(proc, thread.pid) or "a process"
            yield Trace({str(thread.tid): ThreadTrace(calls, thread.pid, name)})
            if not self._goes_on(calls):
                return


def _sleeps_in_fragile_call(proc: Proc, threads: list[Thread]) -> bool:
    for _ in range(_GLANCES):
        for thread in threads:
            keep_alive()
            try:
                call = parse_syscall(proc.read(f"{thread.pid}/task/{thread.tid}/syscall"))
            except (Gone, Denied):
                continue
            if call and call_name(call[0]).startswith(_FRAGILE):
                return True
        time.sleep(_GLANCE_STEP)
    return False
