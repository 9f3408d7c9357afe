"""The job printed its last words, has logged nothing for the timeout, and has not exited."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Optional

from ..probes.logs.probe import Logs
from ..settings import kinds
from ..settings.setting import Options, Role, Setting
from ..text import elapsed, shorten
from .base import FIRING, UNKNOWN, Finding, Rule, Seen, Words
from .clock import Clock

PATTERN = Setting("DonePattern", kinds.PATTERN, "the job's last words", role=Role.LOG_LINES)
TIMEOUT = Setting("DoneTimeout", kinds.TIMEOUT, "time to exit after the last words (default 10m)", 600.0, "DonePattern")


@dataclass(eq=False, repr=False)
class Memory:
    """The last words, and the silence since."""

    line: Optional[str] = None
    silence: Clock = field(default_factory=Clock)


class Done(Rule[Memory]):
    name, code = "done", 7007
    settings, switch = (PATTERN, TIMEOUT), PATTERN
    needs = (Logs,)
    memory_kind, key_in_format_1 = Memory, "last_words"
    scope = "node_0"
    fires_alone = True
    advice = "The work is probably complete: look for a thread or child that prevents the exit."

    def in_words(self, options: Options, words: Words) -> str:
        return f"it has logged {words(PATTERN)}, then nothing for {words(TIMEOUT)}, and has not exited"

    def judge(self, options: Options, seen: Seen, memory: Memory) -> Finding:
        logs = seen[Logs]
        if logs.grew:
            memory.silence.restart()
        elif memory.line is not None and not logs.unseen:
            memory.silence.advance(seen.interval)
        if matches := logs.matches.get(PATTERN.name):
            memory.line = matches.last
        if logs.unseen or not logs.readable:
            return Finding(UNKNOWN, logs.unseen or logs.blind_spot)
        if memory.line is None or not (seen.interval.counts and memory.silence.has_reached(options[TIMEOUT])):
            return Finding()
        span = elapsed(memory.silence.seconds, options[TIMEOUT])
        return Finding(FIRING, f'No exit and no output {span} after "{shorten(memory.line, 400)}"')

    def spell(self, options: Options, memory: Memory) -> float:
        return memory.silence.seconds

    def begins_spell(self, seen: Seen, spell: float) -> bool:
        logs = seen.find(Logs)
        return logs is not None and PATTERN.name in logs.matches
