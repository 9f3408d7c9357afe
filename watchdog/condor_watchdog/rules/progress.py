"""For the timeout the progress value has not changed, or no progress line has come."""

from __future__ import annotations

from ..clock import Clock
from ..records import Record
from ..settings import Settings
from ..text import elapsed, shorten
from .base import FIRING, UNKNOWN, Finding, Observation


class ProgressMemory(Record):
    line: str | None = None
    value: str | None = None
    clock: Clock = Clock()


def judge(settings: Settings, seen: Observation, memory: ProgressMemory) -> Finding:
    if seen.logs.progress_line is not None:
        memory.line, memory.value = seen.logs.progress_line, seen.logs.progress_value
    if seen.logs.progressed:
        memory.clock.restart()
        return Finding()
    if seen.logs.unseen:
        return Finding(UNKNOWN, seen.logs.unseen)
    memory.clock.advance(seen.interval)
    if not (seen.interval.counts and memory.clock.has_reached(settings.progress_timeout)):
        return Finding()
    span = elapsed(memory.clock.seconds, settings.progress_timeout)
    if memory.line is None:
        text = f"No line has matched the progress pattern {span}"
    elif memory.value is None:
        text = f'No progress line {span} after "{shorten(memory.line, 250)}"'
    else:
        text = f'Progress has stood at {shorten(memory.value, 80)} {span}, last in "{shorten(memory.line, 250)}"'
    if seen.logs.repeated_line not in (None, memory.line):
        text += f', and the log repeats "{shorten(str(seen.logs.repeated_line), 200)}"'
    return Finding(FIRING, text)
