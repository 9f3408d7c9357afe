"""A log line matched the error pattern, and the job is still there."""

from __future__ import annotations

from ..records import Record
from ..settings import Settings
from ..text import duration, shorten
from .base import FIRING, UNKNOWN, Finding, Observation


class ErrorMemory(Record):
    line: str | None = None
    seconds: float = 0


def judge(settings: Settings, seen: Observation, memory: ErrorMemory) -> Finding:
    if memory.line is None:
        memory.line = seen.logs.error
    elif seen.interval.running:
        memory.seconds += seen.interval.seconds
    if memory.line is None:
        return Finding() if seen.logs.readable else Finding(UNKNOWN, seen.logs.unseen)
    if not seen.present or memory.seconds < settings.error_timeout:
        return Finding()
    when = f"{duration(max(memory.seconds // 1, settings.error_timeout))} after" if memory.seconds else "after"
    limit = f"timeout {duration(settings.error_timeout)}"
    return Finding(FIRING, f"Still running {when} it logged an error ({limit}): {shorten(memory.line, 800)}")
