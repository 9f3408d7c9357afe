"""The job printed its last words, has logged nothing for the timeout, and has not exited."""

from __future__ import annotations

from ..clock import Clock
from ..records import Record
from ..settings import Settings
from ..text import elapsed, shorten
from .base import FIRING, UNKNOWN, Finding, Observation


class DoneMemory(Record):
    line: str | None = None
    silence: Clock = Clock()


def judge(settings: Settings, seen: Observation, memory: DoneMemory) -> Finding:
    if seen.logs.grew:
        memory.silence.restart()
    elif memory.line is not None and not seen.logs.unseen:
        memory.silence.advance(seen.interval)
    memory.line = seen.logs.done or memory.line
    if seen.logs.unseen:
        return Finding(UNKNOWN, seen.logs.unseen)
    if memory.line is None or not (seen.interval.counts and memory.silence.has_reached(settings.done_timeout)):
        return Finding()
    span = elapsed(memory.silence.seconds, settings.done_timeout)
    return Finding(FIRING, f'No exit and no output {span} after "{shorten(memory.line, 400)}"')
