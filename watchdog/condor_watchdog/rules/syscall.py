"""No thread has run for the timeout; or, with a pattern, one thread has stayed that long in a call that matches."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..probes.base import Observations
from ..probes.calls import CallProbe
from ..probes.gpu import GpuProbe
from ..probes.processes.probe import ProcessProbe
from ..settings import kinds
from ..settings.spec import MAY_LOOK_IDLE, Options, Role, Setting
from ..text import elapsed
from .base import FIRING, UNKNOWN, Clock, Finding, ProbeRequest, Rule, Words, after_full_scan

TIMEOUT = Setting(
    "SyscallTimeout", kinds.TIMEOUT, "stuck after this long with no thread running", no_site_default_for=MAY_LOOK_IDLE
)
PATTERN = Setting(
    "SyscallPattern", kinds.PATTERN, "judge only threads in a call like this", needs="SyscallTimeout", role=Role.CALLS
)


@dataclass(eq=False, repr=False)
class SyscallState:
    """For how long no thread has run, and for how long each matching thread has not."""

    stillness: Clock = field(default_factory=Clock)
    threads: dict[str, Clock] = field(default_factory=dict)


class Syscall(Rule[SyscallState]):
    name, code = "syscall", 7004
    settings, switch = (TIMEOUT, PATTERN), TIMEOUT
    needs = (ProcessProbe, CallProbe, GpuProbe)
    state_type = SyscallState
    advice = "If such a wait is normal, raise WatchdogSyscallTimeout."

    def in_words(self, options: Options, words: Words) -> str:
        if options[PATTERN]:
            return f"one of its threads stays for {words(TIMEOUT)} in a call that matches {words(PATTERN)}"
        return f"none of its threads runs for {words(TIMEOUT)}"

    def judge(self, options: Options, seen: Observations, memory: SyscallState) -> Finding | ProbeRequest:
        processes, timeout = seen[ProcessProbe], options[TIMEOUT]
        if processes.activity is None:
            memory.stillness, memory.threads = Clock(), {}
            return Finding(UNKNOWN, processes.unavailable) if processes.unavailable else Finding()
        if options[PATTERN]:
            finding = _judge_threads(timeout, seen, memory)
            return after_full_scan(self, seen, finding) if finding.status == FIRING else finding
        if processes.activity.ran or seen[GpuProbe].is_busy:
            memory.stillness.restart()
            return Finding()
        memory.stillness.advance(seen.interval)
        if not (seen.interval.counts and memory.stillness.has_reached(timeout)):
            return Finding()
        finding = Finding(FIRING, f"No thread has run {elapsed(memory.stillness.seconds, timeout)}")
        return after_full_scan(self, seen, finding)

    def quiet_seconds(self, options: Options, memory: SyscallState) -> float:
        return max(clock.seconds for clock in [memory.stillness, *memory.threads.values()])


def _judge_threads(timeout: float, seen: Observations, memory: SyscallState) -> Finding:
    calls = seen[CallProbe]
    memory.threads = {tid: memory.threads.get(tid) or Clock() for tid in calls.lines}
    for clock in memory.threads.values():
        clock.advance(seen.interval)
    for tid, clock in memory.threads.items():
        if seen.interval.counts and clock.has_reached(timeout):
            text = f"A thread has stayed in {calls.lines[tid]} {elapsed(clock.seconds, timeout)}"
            return Finding(FIRING, text, threads=(int(tid),))
    return Finding(UNKNOWN, calls.unavailable) if calls.unavailable else Finding()
