"""A log line matched the error pattern, and the job is still there."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Optional

from ..probes.base import Observations
from ..probes.logs.probe import LogProbe
from ..settings import kinds
from ..settings.spec import Options, Role, Setting
from ..text import duration, shorten
from .base import FIRING, UNKNOWN, Finding, Rule, Words

PATTERN = Setting("ErrorPattern", kinds.PATTERN, "stuck once a log line matches", role=Role.LOG_LINES)
TIMEOUT = Setting("ErrorTimeout", kinds.DURATION, "time to exit after the error (default 0)", needs="ErrorPattern")


@dataclass(eq=False, repr=False)
class ErrorState:
    """The first match, and how long the job has run since."""

    line: Optional[str] = None
    seconds: float = 0


class Error(Rule[ErrorState]):
    name, code = "error", 7003
    settings, switch = (PATTERN, TIMEOUT), PATTERN
    needs = (LogProbe,)
    state_type = ErrorState
    scope = "any_node"
    fires_alone = True
    waits_for_start = False
    advice = "If that line is harmless, narrow WatchdogErrorPattern or set WatchdogIgnorePattern."

    def in_words(self, options: Options, words: Words) -> str:
        return f"a log line matches {words(PATTERN)}, and it is still running {words(TIMEOUT)} later"

    def judge(self, options: Options, seen: Observations, memory: ErrorState) -> Finding:
        logs, timeout = seen[LogProbe], options[TIMEOUT]
        if memory.line is None:
            memory.line = logs.matches[PATTERN.name].first if PATTERN.name in logs.matches else None
        elif seen.interval.running:
            memory.seconds += seen.interval.counted
        if memory.line is None:
            return Finding() if logs.readable else Finding(UNKNOWN, logs.unavailable or logs.unread_output)
        if not seen.present or memory.seconds < timeout:
            return Finding()
        when = f"{duration(max(memory.seconds // 1, timeout))} after" if memory.seconds else "after"
        limit = f"timeout {duration(timeout)}"
        text = f"Still running {when} it logged an error ({limit})"
        return Finding(FIRING, text, f": {shorten(memory.line, 800)}", explains_itself=True)

    def quiet_seconds(self, options: Options, memory: ErrorState) -> float:
        return memory.seconds
