"""What `stall` and `idle` share: their clock, and the two dear looks that come before a warning or a verdict."""

from __future__ import annotations

from typing import ClassVar

from .. import limits
from ..probes.base import Observations
from ..probes.network.probe import ConnectionWatchProbe, ShortTrafficProbe
from ..probes.processes.probe import judged_of
from ..settings.spec import Options
from ..signs.exchange import classify
from ..signs.journal import is_in_doubt
from ..signs.signs import why_hidden
from ..thresholds import Level
from .base import UNKNOWN, Finding, ProbeRequest, Rule, after_full_scan
from .sign_clock import SignClock

_STANDING_SECONDS = 600  # at least, between two watches on the sockets of a job that stays stuck
_UNEVEN = 1.2  # by so much the next interval may be longer than the last


class QuietRule(Rule[SignClock]):
    level: ClassVar[Level]
    state_type = SignClock

    def verdict(self, clock: SignClock, timeout: float) -> Finding:
        raise NotImplementedError

    def judge(self, options: Options, seen: Observations, memory: SignClock) -> Finding | ProbeRequest:
        activity, timeout = judged_of(seen).activity, self.timeout(options)
        # Who sets the stall timeout itself for a GPU job has chosen to go without seeing its GPUs.
        hidden = why_hidden(seen, Level.WORK if self.switch in options.implied else self.level)
        if hidden or activity is None:
            memory.restart()
            return Finding(UNKNOWN, hidden) if hidden else Finding()
        memory.take(seen, activity, self.level, timeout)
        if not (memory.seconds and seen.interval.counts):
            return Finding()
        if not self._needs_stacks(seen, memory, timeout):
            return self._conclude(seen, memory, timeout)
        from ..probes.stacks.own_threads import OwnThreadsProbe

        return ProbeRequest(
            OwnThreadsProbe(),
            lambda own: Finding() if memory.credit_talk(own, timeout) else self._conclude(seen, memory, timeout),
        )

    def _fires(self, seen: Observations, clock: SignClock, timeout: float) -> bool:
        return clock.has_reached(timeout) and not is_in_doubt(seen, self.level)

    def _needs_stacks(self, seen: Observations, clock: SignClock, timeout: float) -> bool:
        """Returns whether to find out whose talk it was: before a warning, and before a verdict."""
        period, half = clock.period, timeout / 2
        is_verdict = self._fires(seen, clock, timeout) and self.name not in seen.firing
        is_due = is_verdict or clock.seconds // half > period.stacks_read // half
        return is_due and clock.last_talk(timeout) > period.stacks_read

    def _conclude(self, seen: Observations, clock: SignClock, timeout: float) -> Finding | ProbeRequest:
        fires, step = self._fires(seen, clock, timeout), seen.interval.counted
        is_standing, watch = fires and self.name in seen.firing, None
        # It takes two intervals to tell that a job keeps waking, which with long ticks is too late for the warning.
        may_keep_waking = clock.intervals == 1 and clock.period.ran and step > limits.WATCH_SECONDS
        if (clock.period.keeps_waking or may_keep_waking) and _is_watch_due(clock, step, timeout, is_standing):
            is_patient = clock.period.watched is None and clock.seconds + limits.LONGEST_WATCH_SECONDS < timeout + step
            watch = ConnectionWatchProbe(
                [int(tid) for tid in reversed(clock.period.ran)], timeout, classify, is_patient
            )
        if is_standing or (fires and not watch):
            return after_full_scan(self, seen, self.verdict(clock, timeout)._replace(later=watch))
        why = seen[ShortTrafficProbe].unavailable if watch else ""
        return Finding(UNKNOWN, why, later=watch) if why else Finding(later=watch)


def _is_watch_due(clock: SignClock, step: float, timeout: float, is_standing: bool) -> bool:
    """Returns whether to watch the job's sockets now, which is a tick before the result is needed."""
    watched = clock.period.watched
    age = float("inf") if watched is None else clock.seconds - watched
    if is_standing:
        return age >= max(timeout, _STANDING_SECONDS)
    if clock.has_reached(timeout):  # a second watch must not make the verdict late
        return watched is None
    if clock.seconds + _UNEVEN * step >= timeout:
        return age > max(timeout / 4, 2 * step)
    return timeout > limits.WATCH_SECONDS and clock.seconds + _UNEVEN * step >= timeout / 2 and watched is None
