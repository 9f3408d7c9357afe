"""A short trace of the busy threads, for jobs that have consented to it."""

from __future__ import annotations

import time
from collections.abc import Iterator

from .. import limits
from ..folder import StateFolder
from ..linux.call_table import call_name
from ..linux.proc import Denied, Gone, Proc, parse_syscall
from ..records import restore
from ..rules.loop import TRACED_CALLS, idle_cycle
from ..samples import Thread, Trace
from .helper import keep_alive, run_helper

_THREAD_SECONDS = 2.0
_GLANCES = 10
_GLANCE_STEP = 0.002
# A tracer's interrupt makes these fail with EINTR, or cuts them short, if it finds the thread asleep in one.
_FRAGILE = ("epoll", "rt_sigtimedwait", "sem", "read", "recv", "write", "send", "accept", "connect", "io_", "splice")


def trace_threads(proc: Proc, folder: StateFolder, threads: list[Thread]) -> Trace:
    """Stops at the first thread that is in no loop, since that settles it."""
    answers = run_helper(folder, "trace", lambda: _trace(proc, threads), limits.TRACE_SECONDS + 2)
    trace = Trace(denied=answers.failure and f"the trace failed: {answers.failure}")
    for part in (restore(Trace, value) for value in answers.values):
        trace.calls.update(part.calls)
        trace.names.update(part.names)
        trace.denied = part.denied or trace.denied
    return trace


def _trace(proc: Proc, threads: list[Thread]) -> Iterator[Trace]:
    from ..linux.calls import Decoder
    from ..linux.tracer import record_calls

    deadline = time.monotonic() + limits.TRACE_SECONDS
    if _sleeps_in_fragile_call(proc, threads):
        return
    for thread in threads:
        if time.monotonic() > deadline:
            yield Trace(denied=f"the busy threads cannot all be traced in {limits.TRACE_SECONDS} s")
            return
        until = min(deadline, time.monotonic() + _THREAD_SECONDS)
        try:
            calls = record_calls(thread.pid, thread.tid, TRACED_CALLS, until, Decoder(proc))
        except Denied as why:
            yield Trace(denied=str(why) if proc.find(thread.pid) else "")
            return
        process = proc.find(thread.pid)
        yield Trace({str(thread.tid): calls}, {str(thread.tid): f"{process and process.name} (pid {thread.pid})"})
        if not idle_cycle(calls):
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
