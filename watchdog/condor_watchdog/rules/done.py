"""The job printed its final line, has logged nothing for the timeout, and has not exited."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Optional

from ..probes.base import Observations
from ..probes.logs.probe import LogProbe
from ..settings import kinds
from ..settings.spec import Options, Role, Setting
from ..text import elapsed, shorten
from .base import FIRING, UNKNOWN, Clock, Finding, Rule, Words

PATTERN = Setting(
    "DonePattern", kinds.PATTERN, "the line that the job prints when it has finished", role=Role.LOG_LINES
)
TIMEOUT = Setting("DoneTimeout", kinds.TIMEOUT, "time to exit after that line (default 10m)", 600.0, "DonePattern")


@dataclass(eq=False, repr=False)
class DoneState:
    """The final line, and the silence since."""

    line: Optional[str] = None
    silence: Clock = field(default_factory=Clock)


class Done(Rule[DoneState]):
    name, code = "done", 7007
    settings, switch = (PATTERN, TIMEOUT), PATTERN
    needs = (LogProbe,)
    state_type = DoneState
    scope = "node_0"
    fires_alone = True
    advice = "The work is probably complete: look for a thread or child that prevents the exit."

    def in_words(self, options: Options, words: Words) -> str:
        return f"it has logged {words(PATTERN)}, then nothing for {words(TIMEOUT)}, and has not exited"

    def judge(self, options: Options, seen: Observations, memory: DoneState) -> Finding:
        logs = seen[LogProbe]
        if logs.grew:
            memory.silence.restart()
        elif memory.line is not None and not logs.unavailable:
            memory.silence.advance(seen.interval)
        if matches := logs.matches.get(PATTERN.name):
            memory.line = matches.last
        if logs.unavailable or not logs.readable:
            return Finding(UNKNOWN, logs.unavailable or logs.unread_output)
        if memory.line is None or not (seen.interval.counts and memory.silence.has_reached(options[TIMEOUT])):
            return Finding()
        span = elapsed(memory.silence.seconds, options[TIMEOUT])
        return Finding(FIRING, f'No exit and no output {span} after "{shorten(memory.line, 400)}"')

    def quiet_seconds(self, options: Options, memory: DoneState) -> float:
        return memory.silence.seconds

    def starts_quiet_period(self, seen: Observations, quiet_seconds: float) -> bool:
        logs = seen.find(LogProbe)
        return logs is not None and PATTERN.name in logs.matches
