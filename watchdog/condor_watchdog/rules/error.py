"""A log line matched the error pattern, and the job is still there."""

from dataclasses import dataclass
from typing import Optional

from ..probes.logs.probe import Logs
from ..settings import kinds
from ..settings.setting import Options, Role, Setting
from ..text import duration, shorten
from .base import FIRING, UNKNOWN, Finding, Rule, Seen, Words

PATTERN = Setting("ErrorPattern", kinds.PATTERN, "stuck once a log line matches", role=Role.LOG_LINES)
TIMEOUT = Setting("ErrorTimeout", kinds.DURATION, "time to exit after the error (default 0)", needs="ErrorPattern")


@dataclass(eq=False, repr=False)
class Memory:
    """The first match, and how long the job has run since."""

    line: Optional[str] = None
    seconds: float = 0


class Error(Rule[Memory]):
    name, code = "error", 7003
    settings, switch = (PATTERN, TIMEOUT), PATTERN
    needs = (Logs,)
    memory_kind, key_in_format_1 = Memory, "errors"
    scope = "any_node"
    fires_alone = explains_itself = True
    waits_for_start = False
    advice = "If that line is harmless, narrow WatchdogErrorPattern or set WatchdogIgnorePattern."

    def in_words(self, options: Options, words: Words) -> str:
        return f"a log line matches {words(PATTERN)}, and it is still running {words(TIMEOUT)} later"

    def judge(self, options: Options, seen: Seen, memory: Memory) -> Finding:
        logs, timeout = seen[Logs], options[TIMEOUT]
        if memory.line is None:
            memory.line = logs.matches[PATTERN.name].first if PATTERN.name in logs.matches else None
        elif seen.interval.running:
            memory.seconds += seen.interval.counted
        if memory.line is None:
            return Finding() if logs.readable else Finding(UNKNOWN, logs.unseen or logs.blind_spot)
        if not seen.present or memory.seconds < timeout:
            return Finding()
        when = f"{duration(max(memory.seconds // 1, timeout))} after" if memory.seconds else "after"
        limit = f"timeout {duration(timeout)}"
        return Finding(FIRING, f"Still running {when} it logged an error ({limit}): {shorten(memory.line, 800)}")

    def spell(self, options: Options, memory: Memory) -> float:
        return memory.seconds
