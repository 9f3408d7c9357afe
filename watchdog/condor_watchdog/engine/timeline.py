"""Which intervals between ticks count."""

from dataclasses import dataclass
from typing import Optional

from ..rules.clock import Interval
from ..settings.common import GRACE, START_PATTERN
from ..settings.setting import Options


@dataclass(eq=False, repr=False)
class Timeline:
    """The life of one JobPid, as the ticks have seen it."""

    last_tick: Optional[float] = None  # on the monotonic clock
    was_running: bool = False
    was_counting: bool = False
    age: float = 0  # without the time spent suspended
    start_line_seen: bool = False

    def seconds_until(self, now: float) -> float:
        return 0.0 if self.last_tick is None else max(0.0, now - self.last_tick)

    def is_starting(self, options: Options) -> bool:
        grace = options[GRACE]
        if options[START_PATTERN]:
            return not self.start_line_seen and not (grace and self.age >= grace)
        return self.age < grace

    def advance(self, now: float, running: bool, paused: bool, options: Options) -> Interval:
        seconds = self.seconds_until(now)
        ran = running and self.was_running and seconds > 0
        if ran:
            self.age += seconds
        counting = running and not paused and not self.is_starting(options)
        interval = Interval(seconds, ran, ran and counting and self.was_counting)
        self.last_tick, self.was_running, self.was_counting = now, running, counting
        return interval
