"""No thread has run for the timeout; or, with a pattern, one thread has stayed that long in a call that matches."""

from __future__ import annotations

from ..clock import Clock
from ..records import Record
from ..settings import Settings
from ..text import elapsed
from .base import FIRING, UNKNOWN, Finding, Observation


class SyscallMemory(Record):
    stillness: Clock = Clock()
    threads: dict[str, Clock] = {}


def judge(settings: Settings, seen: Observation, memory: SyscallMemory) -> Finding:
    if seen.activity is None:
        memory.stillness, memory.threads = Clock(), {}
        return Finding(UNKNOWN, seen.processes_unseen) if seen.processes_unseen else Finding()
    if settings.syscall_pattern:
        return _judge_threads(settings, seen, memory)
    if seen.activity.ran:
        memory.stillness.restart()
        return Finding()
    memory.stillness.advance(seen.interval)
    if not (seen.interval.counts and memory.stillness.has_reached(settings.syscall_timeout)):
        return Finding()
    return Finding(FIRING, f"No thread has run {elapsed(memory.stillness.seconds, settings.syscall_timeout)}")


def _judge_threads(settings: Settings, seen: Observation, memory: SyscallMemory) -> Finding:
    memory.threads = {tid: memory.threads.get(tid) or Clock() for tid in seen.calls.lines}
    for clock in memory.threads.values():
        clock.advance(seen.interval)
    for tid, clock in memory.threads.items():
        if seen.interval.counts and clock.has_reached(settings.syscall_timeout):
            span = elapsed(clock.seconds, settings.syscall_timeout)
            return Finding(FIRING, f"A thread has stayed in {seen.calls.lines[tid]} {span}", int(tid))
    return Finding(UNKNOWN, seen.calls.unseen) if seen.calls.unseen else Finding()
