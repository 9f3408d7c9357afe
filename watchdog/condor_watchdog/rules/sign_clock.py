"""The one clock that `stall` and `idle` use at two levels: the time since a sign last counted."""

from dataclasses import dataclass, field
from typing import Optional

from .. import limits
from ..probes.base import Observations
from ..probes.logs.new_output import NewOutputProbe
from ..probes.network.probe import ShortTrafficProbe
from ..probes.processes.usage import Activity
from ..signs.journal import above, sustained
from ..thresholds import TALK, Level, Sign
from .base import Clock


@dataclass(eq=False, repr=False)
class QuietPeriod:
    """What has happened since the clock started. Each time is that clock's reading."""

    peaks: dict[str, Sign] = field(default_factory=dict)  # the greatest amount of each sign
    ran: dict[str, float] = field(default_factory=dict)  # by tid, the latest last
    is_crowded: bool = False  # more threads ran than that holds
    keeps_waking: bool = False
    talked: Optional[float] = None
    repeated: Optional[float] = None  # its output
    repeats_in: str = ""
    watched: Optional[float] = None  # its sockets
    stacks_read: float = 0


@dataclass(eq=False, repr=False)
class SignClock(Clock):
    """It remembers the sign that last restarted it."""

    last: Optional[Sign] = None
    just_restarted: bool = True
    period: QuietPeriod = field(default_factory=QuietPeriod)

    def restart(self) -> None:
        self.seconds, self.intervals, self.period = 0, 0, QuietPeriod()

    def take(self, seen: Observations, activity: Activity, level: Level, timeout: float) -> None:
        """Restarts the clock or advances it, by one tick's signs."""
        found = sustained(seen)
        counting = above(found, level)
        # Work ends in the middle of an interval. So a job that falls silent is no sooner idle than stalled.
        output, stirs = seen.find(NewOutputProbe), any(it.name != "output" for it in above(seen.signs, Level.LIFE))
        trails_off = self.just_restarted and (stirs or (output and output.appended))
        self.just_restarted = bool(counting)
        if counting or trails_off:
            self.last = counting[0] if counting else self.last
            self.restart()
        elif seen.interval.counts:
            self.advance(seen.interval)
            self._note(seen, activity, found, timeout)

    def credit_talk(self, own_threads: Optional[list[int]], timeout: float) -> bool:
        """Starts the clock at the last talk that the job's own threads ran for. Returns whether there was any."""
        period = self.period
        period.stacks_read, talked = self.seconds, period.talked or 0
        if own_threads is not None and not period.is_crowded:
            talked = min(talked, max((period.ran.get(str(tid), 0) for tid in own_threads), default=0))
        if not talked or self.seconds - talked >= timeout:
            return False
        self.seconds, self.intervals, self.last = self.seconds - talked, 0, period.peaks.get(TALK, self.last)
        self.period = QuietPeriod(ran=dict.fromkeys(period.ran, 0), keeps_waking=period.keeps_waking)
        return True

    def _note(self, seen: Observations, activity: Activity, found: list[Sign], timeout: float) -> None:
        period, now, most = self.period, self.seconds, limits.THREADS_THAT_RAN
        for sign in (each for each in found if each.amount):
            period.peaks[sign.name] = max(period.peaks.get(sign.name, sign), sign, key=lambda each: each.amount)
            period.talked = now if sign.name == TALK else period.talked
        for tid in (*activity.born, *activity.woken):
            period.ran.pop(tid, None)
            period.ran[tid] = now
        if len(period.ran) > most:
            period.ran, period.is_crowded = dict(list(period.ran.items())[-most:]), len(activity.woken) > most
        period.keeps_waking |= bool(activity.woken) and now > seen.interval.counted  # a hang begins inside an interval
        if (output := seen.find(NewOutputProbe)) and output.repeats_in:
            period.repeated, period.repeats_in = now, output.repeats_in
        if seen[ShortTrafficProbe].seconds >= min(timeout, limits.WATCH_SECONDS):  # another rule's may be shorter
            period.watched = now
