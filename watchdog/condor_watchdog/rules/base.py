"""What a rule is, what it answers, and the clocks with which it adds up the intervals between ticks."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from ..cause import Cause
from ..probes.base import Interval, Observations, Probe
from ..probes.processes.probe import FullScanProbe
from ..settings.spec import Options, Setting

M = TypeVar("M")
Words = Callable[[Setting[Any]], str]  # a setting's value, for people

QUIET = "quiet"
FIRING = "firing"
UNKNOWN = "unknown"
REFUTED = "refuted"  # quiet, and the rule starts afresh

RANK_VERBS = {"stopped": ("is stopped", "are stopped"), "sleep": ("sleeps", "sleep"), "spin": ("spins", "spin")}

_FEWEST_INTERVALS = 2
_SPANS_PER_WINDOW = 128


class Finding(NamedTuple):
    """A rule's answer for one tick."""

    status: str = QUIET
    text: str = ""  # what was seen against which limit, or why nothing could be
    detail: str = ""  # continues the text, after the place in the job's code
    threads: tuple[int, ...] = ()  # those that it is about, if any
    call: str = ""  # that the first of them keeps making, where only the rule could see it
    cause: Cause | None = None  # where the rule itself knows it
    explains_itself: bool = False  # its reason does not go on to say what the job waits for
    ranks: Mapping[int, str] = {}  # what each does, by pid, where `detail` tells only that
    later: Probe[Any, Any] | None = None  # a long probe, to be run once the results are out, for the next tick


class ProbeRequest(NamedTuple):
    """A rule's request for a probe that is too dear for every tick. `then` gets its reading, and answers in turn."""

    probe: Probe[Any, Any]
    then: Callable[[Any], Finding | ProbeRequest]
    disturbs: bool = False  # the job can feel it, so a tick that is killed meanwhile starts the rule afresh


class Rule(Generic[M]):
    """A rule keeps what it must remember in an M, a dataclass that starts afresh with each JobPid."""

    name: ClassVar[str]
    code: ClassVar[int]
    settings: ClassVar[tuple[Setting[Any], ...]]  # a bad value of any turns the rule off
    switch: ClassVar[Setting[Any]]  # the one that turns it on
    needs: ClassVar[tuple[type[Probe[Any, Any]], ...]]  # it is unknown, and not asked, unless all of these could see
    state_type: ClassVar[type[Any]]
    advice: ClassVar[str]  # for `why`
    # Where in a parallel job it must fire. Ranks wait for each other, so one that waits tells nothing. A rule for all
    # nodes is about the whole job, and starts afresh whenever part of the job was unseen.
    scope: ClassVar[Literal["any_node", "node_0", "all_nodes"]] = "all_nodes"
    fires_alone: ClassVar[bool] = False  # also under WatchdogRequire = "all"; it wins ties
    waits_for_start: ClassVar[bool] = True  # WatchdogGrace and WatchdogStartPattern apply to it

    def in_words(self, options: Options, words: Words) -> str:
        """Returns the rest of "The job is stuck when ...", for `check`."""
        raise NotImplementedError

    def judge(self, options: Options, seen: Observations, memory: M) -> Finding | ProbeRequest:
        raise NotImplementedError

    def timeout(self, options: Options) -> float:
        """Returns the value of the rule's one setting that is a time, at which `quiet_seconds` makes it fire."""
        return next((float(options[each]) for each in self.settings if each.suffix.endswith("Timeout")), 0)

    def quiet_seconds(self, options: Options, memory: M) -> float:
        """Returns for how long the rule has been timing. Back at 0, the job has recovered."""
        clock = getattr(memory, "clock", memory)
        return clock.seconds if isinstance(clock, Clock) else 0

    def starts_quiet_period(self, seen: Observations, quiet_seconds: float) -> bool:
        """Returns whether this tick is the time for `StuckSince`, should the rule go on to fire."""
        return not quiet_seconds


def after_full_scan(rule: Rule[Any], seen: Observations, answer: Finding | ProbeRequest) -> Finding | ProbeRequest:
    """Returns the answer of a rule that is about to fire, unless a scan finds more processes."""
    if rule.name in seen.firing:
        return answer
    return ProbeRequest(FullScanProbe(), lambda has_more: Finding(REFUTED) if has_more else answer)


@dataclass
class Clock:
    """For how long something has held."""

    seconds: float = 0
    intervals: int = 0

    def advance(self, interval: Interval) -> None:
        if interval.counts:
            self.seconds += interval.counted
            self.intervals = min(self.intervals + 1, _FEWEST_INTERVALS)

    def restart(self) -> None:
        self.seconds, self.intervals = 0, 0

    def has_reached(self, timeout: float) -> bool:
        return self.seconds >= timeout and self.intervals >= _FEWEST_INTERVALS


@dataclass(eq=False, repr=False)
class Window:
    """An amount over the latest stretch of time, in a bounded number of spans, oldest first."""

    seconds: list[float] = field(default_factory=list)
    amounts: list[float] = field(default_factory=list)

    def add(self, seconds: float, amount: float, length: float) -> None:
        if len(self.seconds) >= _FEWEST_INTERVALS and self.seconds[-1] < length / _SPANS_PER_WINDOW:
            self.seconds[-1] += seconds
            self.amounts[-1] += amount
        else:
            self.seconds.append(seconds)
            self.amounts.append(amount)
        while len(self.seconds) > _FEWEST_INTERVALS and sum(self.seconds) - self.seconds[0] >= length:
            del self.seconds[0], self.amounts[0]

    def clear(self) -> None:
        self.seconds, self.amounts = [], []

    def covers(self, length: float) -> bool:
        return sum(self.seconds) >= length and len(self.seconds) >= _FEWEST_INTERVALS

    def seconds_below(self, rate: float) -> float:
        """Returns the length of the latest spans, back to one that reached the rate."""
        total = 0.0
        for seconds, amount in zip(reversed(self.seconds), reversed(self.amounts)):
            if amount >= rate * seconds:
                break
            total += seconds
        return total

    def rate(self) -> float:
        total = sum(self.seconds)
        return sum(self.amounts) / total if total > 0 else 0.0
