"""The one clock that `stall` and `idle` use at two levels: the time since a sign last counted."""

from dataclasses import dataclass, field
from typing import Optional

from .. import limits
from ..probes.base import Observations
from ..probes.logs.new_output import NewOutputProbe
from ..probes.network.probe import ShortTrafficProbe
from ..probes.processes.usage import Activity
from ..signs.journal import above, sustained
from ..thresholds import ANSWERS, MUCH_TALK, TALK, TENTATIVE, UNEXPLAINED, Level, Sign
from .base import Clock


@dataclass(eq=False, repr=False)
class QuietPeriod:
    """What has happened since the clock started. Each time is that clock's reading."""

    peaks: dict[str, Sign] = field(default_factory=dict)  # the greatest amount of each sign
    ran: dict[str, float] = field(default_factory=dict)  # by tid, the latest last
    is_crowded: bool = False  # more threads ran than that holds
    keeps_waking: bool = False
    talked: Optional[float] = None
    hinted: dict[str, float] = field(default_factory=dict)  # when each other tentative sign last showed
    repeated: Optional[float] = None  # its output
    complained: Optional[float] = None  # by a repeated line
    repeats_in: str = ""
    watched: Optional[float] = None  # its sockets
    stacks_read: float = 0
    unexplained: int = 0  # bytes written
    sending: Optional[float] = None  # the most bytes a second that a watch saw go to short connections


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
            self._credit_writes()

    def last_talk(self, timeout: float) -> float:
        """Returns when the job last talked in a way that its repeated lines do not show to be a retry or a poll."""
        period, since = self.period, self.seconds - timeout / 2
        if period.repeated is None or period.repeated <= since:
            return period.talked or 0
        has_complained = period.complained is not None and period.complained > since
        return max(period.hinted.get(MUCH_TALK, 0), 0 if has_complained else period.hinted.get(ANSWERS, 0))

    def credit_talk(self, own_threads: Optional[list[int]], timeout: float) -> bool:
        """Starts the clock at the last talk that the job's own threads ran for. Returns whether there was any."""
        period = self.period
        period.stacks_read, talked = self.seconds, self.last_talk(timeout)
        if own_threads is not None and not period.is_crowded:
            talked = min(talked, max((period.ran.get(str(tid), 0) for tid in own_threads), default=0))
        if not talked or self.seconds - talked >= timeout:
            return False
        self._start_at(talked, TALK)
        return True

    def _credit_writes(self) -> None:
        """Starts the clock at the last unexplained write, if the job's short connections are far from taking those."""
        period = self.period
        if period.sending is not None and period.unexplained > 2 * period.sending * self.seconds:
            self._start_at(period.hinted.get(UNEXPLAINED, self.seconds), UNEXPLAINED)

    def _start_at(self, reading: float, name: str) -> None:
        period = self.period
        self.seconds, self.intervals, self.last = self.seconds - reading, 0, period.peaks.get(name, self.last)
        self.period = QuietPeriod(ran=dict.fromkeys(period.ran, 0), keeps_waking=period.keeps_waking)

    def _note(self, seen: Observations, activity: Activity, found: list[Sign], timeout: float) -> None:
        period, now, most = self.period, self.seconds, limits.THREADS_THAT_RAN
        for sign in (each for each in found if each.amount):
            period.peaks[sign.name] = max(period.peaks.get(sign.name, sign), sign, key=lambda each: each.amount)
            if sign.name == TALK:
                period.talked = now
            elif sign.name in TENTATIVE and sign.is_above:
                period.hinted[sign.name] = now
        for tid in (*activity.born, *activity.woken):
            period.ran.pop(tid, None)
            period.ran[tid] = now
        if len(period.ran) > most:
            period.ran, period.is_crowded = dict(list(period.ran.items())[-most:]), len(activity.woken) > most
        period.keeps_waking |= bool(activity.woken) and now > seen.interval.counted  # a hang begins inside an interval
        if (output := seen.find(NewOutputProbe)) and output.repeats_in:
            period.repeated, period.repeats_in = now, output.repeats_in
            period.complained = now if output.has_complaint else period.complained
            period.unexplained += output.unexplained
        short = seen[ShortTrafficProbe]
        if short.seconds >= min(timeout, limits.WATCH_SECONDS):  # another rule's may be shorter
            period.watched, period.sending = now, max(period.sending or 0, short.flow.sent / short.seconds)
