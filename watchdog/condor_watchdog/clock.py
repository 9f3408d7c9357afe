"""Which intervals between ticks count, and the clocks that add them up."""

from __future__ import annotations

from .records import Record

_FEWEST_INTERVALS = 2
_SPANS_PER_WINDOW = 128


class Interval(Record):
    seconds: float = 0
    running: bool = False  # the job ran at both ends
    counts: bool = False  # and was neither paused nor starting


class Timeline(Record):
    """The life of one JobPid, as the ticks have seen it."""

    last_tick: float | None = None  # on the monotonic clock
    was_running: bool = False
    was_counting: bool = False
    age: float = 0  # without the time spent suspended
    start_line_seen: bool = False

    def is_starting(self, grace: float, awaits_start_line: bool) -> bool:
        if awaits_start_line:
            return not self.start_line_seen and not (grace and self.age >= grace)
        return self.age < grace

    def advance(self, now: float, running: bool, paused: bool, grace: float, awaits_start_line: bool) -> Interval:
        seconds = 0.0 if self.last_tick is None else max(0.0, now - self.last_tick)
        ran = running and self.was_running and seconds > 0
        if ran:
            self.age += seconds
        counting = running and not paused and not self.is_starting(grace, awaits_start_line)
        interval = Interval(seconds, ran, ran and counting and self.was_counting)
        self.last_tick, self.was_running, self.was_counting = now, running, counting
        return interval


class Clock(Record):
    """For how long something has held."""

    seconds: float = 0
    intervals: int = 0

    def advance(self, interval: Interval) -> None:
        if interval.counts:
            self.seconds += interval.seconds
            self.intervals = min(self.intervals + 1, _FEWEST_INTERVALS)

    def restart(self) -> None:
        self.seconds, self.intervals = 0, 0

    def has_reached(self, timeout: float) -> bool:
        return self.seconds >= timeout and self.intervals >= _FEWEST_INTERVALS


class Window(Record):
    """An amount over the latest stretch of time, in a bounded number of spans, oldest first."""

    seconds: list[float] = []
    amounts: list[float] = []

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

    def rate(self) -> float:
        total = sum(self.seconds)
        return sum(self.amounts) / total if total > 0 else 0.0
