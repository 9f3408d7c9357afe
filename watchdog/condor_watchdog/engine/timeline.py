"""Which intervals between ticks count."""

from dataclasses import dataclass, field
from typing import Optional

from ..rules.clock import Interval
from ..settings.common import GRACE, START_PATTERN
from ..settings.setting import Options

_ALWAYS_COUNTED_SECONDS = 10
_REMEMBERED_INTERVALS = 5


@dataclass(eq=False, repr=False)
class Timeline:
    """The life of one JobPid, as the ticks have seen it."""

    last_tick: Optional[float] = None  # on the monotonic clock
    was_running: bool = False
    was_counting: bool = False
    age: float = 0  # without the time spent suspended
    start_line_seen: bool = False
    intervals: list[float] = field(default_factory=list)  # the latest few, in seconds

    def seconds_until(self, now: float) -> float:
        return 0.0 if self.last_tick is None else max(0.0, now - self.last_tick)

    def is_starting(self, options: Options) -> bool:
        grace = options[GRACE]
        if options[START_PATTERN]:
            return not self.start_line_seen and not (grace and self.age >= grace)
        return self.age < grace

    def advance(self, now: float, running: bool, paused: bool, options: Options, planned: float = 0) -> Interval:
        """`planned` is the interval that the route means to keep, where it is known."""
        seconds = self.seconds_until(now)
        counted = min(seconds, self._longest_counted(planned))
        ran = running and self.was_running and seconds > 0
        if ran:
            self.age += counted
        if seconds:
            self.intervals = [*self.intervals, round(seconds, 2)][-_REMEMBERED_INTERVALS:]
        counting = running and not paused and not self.is_starting(options)
        interval = Interval(seconds, ran, ran and counting and self.was_counting, counted)
        self.last_tick, self.was_running, self.was_counting = now, running, counting
        return interval

    def _longest_counted(self, planned: float) -> float:
        """Nobody saw what happened in a gap between ticks: the job may have been suspended, or worked in a burst."""
        known = sorted(filter(None, [*self.intervals, planned]))
        return max(_ALWAYS_COUNTED_SECONDS, 2 * known[(len(known) - 1) // 2]) if known else float("inf")
