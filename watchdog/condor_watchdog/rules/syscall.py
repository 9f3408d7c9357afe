"""No thread has run for the timeout; or, with a pattern, one thread has stayed that long in a call that matches."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..probes.gpus import Gpus
from ..probes.processes.probe import Processes
from ..probes.waits.calls import Calls
from ..settings import kinds
from ..settings.setting import MAY_LOOK_IDLE, Options, Role, Setting
from ..text import elapsed
from .base import FIRING, UNKNOWN, Finding, ProcessRule, Seen, Words
from .clock import Clock

TIMEOUT = Setting(
    "SyscallTimeout", kinds.TIMEOUT, "stuck after this long with no thread running", no_site_default_for=MAY_LOOK_IDLE
)
PATTERN = Setting(
    "SyscallPattern", kinds.PATTERN, "judge only threads in a call like this", needs="SyscallTimeout", role=Role.CALLS
)


@dataclass(eq=False, repr=False)
class Memory:
    """For how long no thread has run, and for how long each matching thread has not."""

    stillness: Clock = field(default_factory=Clock)
    threads: dict[str, Clock] = field(default_factory=dict)


class Syscall(ProcessRule[Memory]):
    name, code = "syscall", 7004
    settings, switch = (TIMEOUT, PATTERN), TIMEOUT
    needs = (Processes, Calls, Gpus)
    memory_kind, key_in_format_1 = Memory, "calls"
    advice = "If such a wait is normal, raise WatchdogSyscallTimeout."

    def in_words(self, options: Options, words: Words) -> str:
        if options[PATTERN]:
            return f"one of its threads stays for {words(TIMEOUT)} in a call that matches {words(PATTERN)}"
        return f"none of its threads runs for {words(TIMEOUT)}"

    def judge(self, options: Options, seen: Seen, memory: Memory) -> Finding:
        processes, timeout = seen[Processes], options[TIMEOUT]
        if processes.activity is None:
            memory.stillness, memory.threads = Clock(), {}
            return Finding(UNKNOWN, processes.unseen) if processes.unseen else Finding()
        if options[PATTERN]:
            return _judge_threads(timeout, seen, memory)
        if processes.activity.ran or seen[Gpus].is_busy:
            memory.stillness.restart()
            return Finding()
        memory.stillness.advance(seen.interval)
        if not (seen.interval.counts and memory.stillness.has_reached(timeout)):
            return Finding()
        return Finding(FIRING, f"No thread has run {elapsed(memory.stillness.seconds, timeout)}")

    def spell(self, options: Options, memory: Memory) -> float:
        return max(clock.seconds for clock in [memory.stillness, *memory.threads.values()])


def _judge_threads(timeout: float, seen: Seen, memory: Memory) -> Finding:
    calls = seen[Calls]
    memory.threads = {tid: memory.threads.get(tid) or Clock() for tid in calls.lines}
    for clock in memory.threads.values():
        clock.advance(seen.interval)
    for tid, clock in memory.threads.items():
        if seen.interval.counts and clock.has_reached(timeout):
            text = f"A thread has stayed in {calls.lines[tid]} {elapsed(clock.seconds, timeout)}"
            return Finding(FIRING, text, (int(tid),))
    return Finding(UNKNOWN, calls.unseen) if calls.unseen else Finding()
