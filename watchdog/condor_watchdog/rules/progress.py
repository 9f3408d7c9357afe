"""For the timeout the progress value has not changed, or no progress line has come."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Optional

from ..probes.base import Observations
from ..probes.logs.probe import LogProbe
from ..settings import kinds
from ..settings.common import LOG_LINES
from ..settings.spec import MAY_LOOK_IDLE, Options, Role, Setting
from ..text import elapsed, listing, shorten
from .base import FIRING, UNKNOWN, Clock, Finding, Rule, Words

PATTERN = Setting(
    "ProgressPattern", kinds.PATTERN, "log lines that show progress", needs="ProgressTimeout", role=Role.LOG_COUNTER
)
TIMEOUT = Setting(
    "ProgressTimeout",
    kinds.TIMEOUT,
    "stuck after this long with no progress",
    needs="ProgressPattern",
    no_site_default_for=MAY_LOOK_IDLE,
)
_MOST_VALUES = 5


@dataclass(eq=False, repr=False)
class ProgressState:
    """The last match, and the time without progress."""

    line: Optional[str] = None
    value: Optional[str] = None
    frozen: list[str] = field(default_factory=list)  # the values that have been printed again and again
    clock: Clock = field(default_factory=Clock)


class Progress(Rule[ProgressState]):
    name, code = "progress", 7006
    settings, switch = (PATTERN, TIMEOUT), TIMEOUT
    needs = (LogProbe,)
    state_type = ProgressState
    scope = "node_0"
    advice = "If a step can take that long, or the job buffers its output, raise WatchdogProgressTimeout."

    def in_words(self, options: Options, words: Words) -> str:
        return f"the lines that match {words(PATTERN)} show no progress for {words(TIMEOUT)}"

    def judge(self, options: Options, seen: Observations, memory: ProgressState) -> Finding:
        logs = seen[LogProbe]
        if logs.progress_line is not None:
            memory.line, memory.value = logs.progress_line, logs.progress_value
        if logs.progressed:
            memory.clock, memory.frozen = Clock(), []
            return Finding()
        if logs.unavailable:
            return Finding(UNKNOWN, logs.unavailable)
        if logs.unread_output and (memory.line is None or not logs.found):  # its progress may well be printed there
            return Finding(UNKNOWN, logs.unread_output)
        memory.frozen = list(dict.fromkeys(memory.frozen + logs.frozen_values))[:_MOST_VALUES]
        memory.clock.advance(seen.interval)
        if not (seen.interval.counts and memory.clock.has_reached(options[TIMEOUT])):
            return Finding()
        span = elapsed(memory.clock.seconds, options[TIMEOUT])
        if memory.line is None:
            text = f"No line has matched the progress pattern {span}"
        elif memory.value is None:
            text = f'No progress line {span} after "{shorten(memory.line, 250)}"'
        else:
            values = listing([shorten(value, 80) for value in memory.frozen or [memory.value]], _MOST_VALUES)
            text = f'Progress has stood at {values} {span}, last in "{shorten(memory.line, 250)}"'
        if logs.repeated_line not in (None, memory.line):
            line = f'"{shorten(str(logs.repeated_line), 200)}"' if options[LOG_LINES] else "one line"
            return Finding(FIRING, text, f", and the log repeats {line}")
        return Finding(FIRING, text)
