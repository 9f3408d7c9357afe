"""The busy threads only wait inside MPI or OpenMP, or collect garbage, and the rest of the job does no work."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Optional

from ..cause import Cause
from ..probes.base import Observations
from ..probes.processes.probe import judged_of
from ..probes.processes.usage import Activity, CpuUsage
from ..probes.spin.reading import SpinReading
from ..settings import kinds
from ..settings.spec import MAY_LOOK_IDLE, Options, Setting
from ..signs.journal import shows_beside_cpu
from ..signs.signs import NEEDS_FOR_WORK, why_hidden
from ..text import elapsed, listing
from ..thresholds import BESIDE_COLLECTOR, IDLE_CORES, REST_CORES, Level
from .base import FIRING, RANK_VERBS, UNKNOWN, Clock, Finding, ProbeRequest, Rule, Words, after_full_scan

TIMEOUT = Setting(
    "SpinTimeout",
    kinds.TIMEOUT,
    "stuck after this long of only waiting in MPI or OpenMP, or collecting garbage",
    no_site_default_for=MAY_LOOK_IDLE,
)

LOOKS_PER_TIMEOUT, PLAIN_LOOKS_PER_TIMEOUT = 8, 2
SAMPLES_TO_FIRE = 200  # of each thread, in all looks together
_REST_SLACK = 0.011  # seconds: a child's CPU is counted in steps of 10 ms
_SKEW = 0.1  # seconds: the job's totals and its threads' are not read at one moment


@dataclass(eq=False, repr=False)
class SpinState:
    """What the looks have agreed on since the clock started."""

    clock: Clock = field(default_factory=Clock)
    found: Optional[SpinReading] = None
    since_look: Optional[float] = None
    excess: float = 0  # CPU seconds that the rest of the job has lately used beyond its limit
    plain: int = 0  # a busy process that was in no runtime that could spin
    stopped: list[int] = field(default_factory=list)
    denied: str = ""

    def restart(self) -> None:
        self.clock, self.found, self.excess, self.denied = Clock(), None, 0, ""


class Spin(Rule[SpinState]):
    name, code = "spin", 7010
    settings, switch = (TIMEOUT,), TIMEOUT
    needs = NEEDS_FOR_WORK
    state_type = SpinState
    advice = (
        "If ranks wait, look for one that has failed or stopped, and for calls that do not match. "
        "If OpenMP threads wait, look for a lock or critical section that is entered twice. "
        "If a JVM collects garbage, raise its -Xmx and request_memory."
    )

    def in_words(self, options: Options, words: Words) -> str:
        return f"its busy threads only wait in MPI or OpenMP, or collect garbage, for {words(TIMEOUT)}"

    def judge(self, options: Options, seen: Observations, memory: SpinState) -> Finding | ProbeRequest:
        reading, seconds, timeout = judged_of(seen), seen.interval.seconds, options[TIMEOUT]
        activity = reading.activity
        if memory.since_look is not None:
            memory.since_look += seconds
        hidden = why_hidden(seen, Level.WORK)
        if hidden or not (activity and reading.before and reading.sample) or shows_beside_cpu(seen, Level.WORK):
            memory.restart()
            return Finding(UNKNOWN, hidden) if hidden else Finding()
        if not seen.interval.running:
            return Finding()
        usage, runnable = CpuUsage(reading.before, reading.sample), set(map(int, activity.runnable))
        busy = {t: pid for t, pid in usage.pids.items() if t in runnable or usage.seconds[t] >= IDLE_CORES * seconds}
        if not busy or (memory.found and not _only_spins(memory.found, usage, activity, seconds, memory)):
            memory.restart()
            return Finding()
        if not seen.interval.counts:
            return Finding()
        if found := memory.found:
            memory.clock.advance(seen.interval)
            memory.stopped = [process.pid for process in reading.sample.processes if process.state in "Tt"]
            if found.jvms and memory.clock.has_reached(timeout):
                return after_full_scan(self, seen, _collecting(found, usage, memory.clock, timeout))
            if found.jvms:
                return Finding()
        looks = PLAIN_LOOKS_PER_TIMEOUT if memory.plain in busy.values() else LOOKS_PER_TIMEOUT
        if memory.since_look is None or memory.since_look >= timeout / looks or memory.clock.has_reached(timeout):
            from ..probes.spin.probe import SpinProbe

            woken = {tid: pid for tid, pid in usage.pids.items() if tid not in busy}
            probe = SpinProbe(busy, woken, {wait.tid: wait.anchor for wait in found.waits} if found else {})
            return ProbeRequest(probe, lambda answer: self._conclude(options, seen, answer, memory))
        return Finding(UNKNOWN, memory.denied) if memory.denied else Finding()

    def _conclude(
        self, options: Options, seen: Observations, answer: SpinReading, memory: SpinState
    ) -> Finding | ProbeRequest:
        memory.since_look, memory.plain, memory.denied = 0, answer.plain, answer.denied
        if answer.denied:  # the next look can still tell whether anything has moved meanwhile
            return Finding(UNKNOWN, answer.denied)
        before = memory.found
        if not (before and (waits := answer.waits_since(before))):
            memory.restart()
            if before and answer.has_left_anchor(before):
                memory.since_look = None  # the next tick finds the new call's own
            elif answer.waits or answer.jvms:
                memory.found = answer
            return Finding()
        answer.waits, memory.found = waits, answer
        if not memory.clock.has_reached(options[TIMEOUT]) or any(wait.samples < SAMPLES_TO_FIRE for wait in waits):
            return Finding()
        if not all(wait.polls for wait in waits):  # it computes inside the library
            memory.restart()
            return Finding()
        if all(wait.in_openmp for wait in waits):
            return after_full_scan(self, seen, _waiting_in_openmp(answer, memory.clock, options[TIMEOUT]))
        text, waiting = f"No MPI message {elapsed(memory.clock.seconds, options[TIMEOUT])}", {it.pid for it in waits}
        ranks = {rank.pid: "spin" if rank.pid in waiting else "sleep" for rank in answer.ranks}
        ranks.update({pid: "stopped" for pid in memory.stopped if pid in ranks})
        threads, cause = tuple(wait.tid for wait in waits), Cause.STOPPED if "stopped" in ranks.values() else Cause.MPI
        detail = f", while {_who(answer, ranks)}"
        finding = Finding(FIRING, text, detail, threads, cause=cause, explains_itself=True, ranks=ranks)
        return after_full_scan(self, seen, finding)

    def quiet_seconds(self, options: Options, memory: SpinState) -> float:
        computes = memory.found is not None and not all(wait.polls for wait in memory.found.waits)
        return 0 if computes else memory.clock.seconds


def _only_spins(found: SpinReading, usage: CpuUsage, activity: Activity, seconds: float, memory: SpinState) -> bool:
    """Returns whether the counters alone still show spinning, for the ticks between two probes."""
    if activity.cpu - usage.of(usage.pids) > IDLE_CORES * seconds + _SKEW:  # threads or orphans came and went
        return False
    if found.jvms:
        collecting = usage.of(found.collectors)
        others = usage.of([tid for tid, pid in usage.pids.items() if pid in found.jvms]) - collecting
        # Many collectors together would outweigh a thread that gets on, so only the busiest counts.
        allowed = BESIDE_COLLECTOR * (others + max((usage.of([tid]) for tid in found.collectors), default=0))
        return others < allowed and usage.outside(found.jvms) < IDLE_CORES * seconds
    ranks, known = {rank.pid for rank in found.ranks}, {*found.event_threads, *(wait.tid for wait in found.waits)}
    memory.excess = max(0, memory.excess + usage.outside(ranks) + usage.of(found.event_threads) - REST_CORES * seconds)
    stirred = any(pid in ranks and tid not in known for tid, pid in usage.pids.items())
    return not stirred and not usage.used_tcp() and memory.excess <= _REST_SLACK


def _collecting(found: SpinReading, usage: CpuUsage, clock: Clock, timeout: float) -> Finding:
    jvms = listing([f"the JVM (pid {pid})" for pid in found.jvms])
    busiest = max(found.collectors, key=lambda tid: usage.of([tid]))
    text = f"Nothing but garbage collection {elapsed(clock.seconds, timeout)} in {jvms}"
    return Finding(FIRING, text, threads=(busiest,), cause=Cause.GARBAGE_COLLECTION, explains_itself=True)


def _waiting_in_openmp(found: SpinReading, clock: Clock, timeout: float) -> Finding:
    pids = listing([f"pid {pid}" for pid in sorted({wait.pid for wait in found.waits})])
    text = f"Nothing but waiting in OpenMP {elapsed(clock.seconds, timeout)}, by every busy thread of {pids}"
    threads = tuple(wait.tid for wait in found.waits)
    return Finding(FIRING, text, threads=threads, cause=Cause.THREADS, explains_itself=True)


def _who(found: SpinReading, states: dict[int, str]) -> str:
    parts = []
    for state, verbs in RANK_VERBS.items():
        chosen = sorted((rank.number, rank.pid) for rank in found.ranks if states[rank.pid] == state)
        names = [f"rank {number} (pid {pid})" if number >= 0 else f"pid {pid}" for number, pid in chosen]
        parts += [f"{listing(names, 4)} {verbs[len(names) > 1]}"] if names else []
    return listing(parts)
