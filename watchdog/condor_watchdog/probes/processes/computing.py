"""Tells computing from waking: a heartbeat uses a fraction of a millisecond each time, and a burst of work far more."""

from __future__ import annotations

from typing import NamedTuple

from ...linux.procfs import DENIED, TICKS_PER_SECOND
from .sample import Process, Thread

WAKE_SECONDS = 0.001
ROUNDING_SECONDS = 2 / TICKS_PER_SECOND  # of /proc's user and system times together
# Starting a child such as `sleep` is no computing either. Its parent's wakes and its page faults both tell how many.
_START_SECONDS_PER_WAKE, _START_SECONDS_PER_FAULT = 0.002, 20e-6


class Computing(NamedTuple):
    """CPU seconds of one interval, beyond what waking explains."""

    thread: float = 0  # of the busiest lasting thread
    children: float = 0  # of one process's ended children and short-lived threads
    thread_in: int = 0  # the pids of those two processes
    children_of: int = 0


def thread_seconds(old: Thread | None, new: Thread) -> float:
    """Returns the CPU that a thread has used. Without schedstat only the rounded times tell."""
    ticks = new.user + new.system - (old.user + old.system if old else 0)
    return max(0, (new.runtime - (old.runtime if old else 0)) / 1e9, ticks / TICKS_PER_SECOND - ROUNDING_SECONDS)


def measure_computing(processes: list[tuple[Process, Process, list[tuple[Thread, Thread]]]]) -> Computing:
    """Returns the computing, from both samples of each process that ran and of its lasting threads that did."""
    thread = children = (0.0, 0)
    for old, new, pairs in processes:
        used = [(thread_seconds(before, after), wakes_between(before, after), after) for before, after in pairs]
        beyond_waking = (seconds - WAKE_SECONDS * wakes for seconds, wakes, it in used if not it.serves_jvm)
        thread = max(thread, (max(beyond_waking, default=0), new.pid))
        by_wakes = _START_SECONDS_PER_WAKE * sum(wakes for _, wakes, _ in used)
        starting = min(by_wakes, _START_SECONDS_PER_FAULT * (new.child_faults - old.child_faults))
        of_children = (new.child_cpu - old.child_cpu) / TICKS_PER_SECOND - starting
        of_threads = (new.cpu - old.cpu) / TICKS_PER_SECOND - sum(seconds for seconds, _, _ in used) - ROUNDING_SECONDS
        children = max(children, (max(of_children, of_threads), new.pid))
    return Computing(thread[0], children[0], thread[1], children[1])


def is_starved(old: Thread, new: Thread) -> bool:
    """Returns whether a thread would compute if it got the CPU. On a busy machine a heartbeat is often runnable too."""
    wakes = 0 if DENIED in (old.wakes, new.wakes) else new.wakes - old.wakes
    return old.state == new.state == "R" and thread_seconds(old, new) >= WAKE_SECONDS * wakes


def wakes_between(old: Thread, new: Thread) -> int:
    """Returns how often the thread woke. Its switches are more on a busy machine, since they include preemptions."""
    return new.switches - old.switches if DENIED in (old.wakes, new.wakes) else new.wakes - old.wakes
