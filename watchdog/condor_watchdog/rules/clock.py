"""The clocks with which rules add up the intervals between ticks."""

from dataclasses import dataclass, field
from typing import NamedTuple

_FEWEST_INTERVALS = 2
_SPANS_PER_WINDOW = 128


class Interval(NamedTuple):
    seconds: float = 0  # that have gone by, for rates
    running: bool = False  # the job ran at both ends
    counts: bool = False  # and was neither paused nor starting
    counted: float = 0  # the seconds that a clock may add, which are fewer after a gap in the ticks


@dataclass(eq=False, repr=False)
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

    def add(self, seconds: float, amount: float, length: float, spans: int = _SPANS_PER_WINDOW) -> None:
        if len(self.seconds) >= _FEWEST_INTERVALS and self.seconds[-1] < length / spans:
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
        """Of the latest spans, back to one that reached the rate."""
        total = 0.0
        for seconds, amount in zip(reversed(self.seconds), reversed(self.amounts)):
            if amount >= rate * seconds:
                break
            total += seconds
        return total

    def rate(self) -> float:
        total = sum(self.seconds)
        return sum(self.amounts) / total if total > 0 else 0.0
