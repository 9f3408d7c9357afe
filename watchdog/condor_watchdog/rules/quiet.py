"""What `stall` and `idle` share: their clock, and the two dear looks that come before a warning or a verdict."""

from __future__ import annotations

from typing import ClassVar

from ..probes.base import Observations
from ..probes.network.probe import ConnectionWatchProbe, ShortTrafficProbe
from ..probes.processes.probe import ProcessProbe
from ..settings.spec import Options
from ..signs.exchange import classify
from ..signs.journal import is_in_doubt
from ..signs.signs import why_hidden
from ..thresholds import Level
from .base import UNKNOWN, Finding, ProbeRequest, Rule, after_full_scan
from .sign_clock import SignClock

_LONG_TIMEOUT = 600  # from here on a second watch on the sockets is cheap enough
_UNEVEN = 1.2  # by so much the next interval may be longer than the last


class QuietRule(Rule[SignClock]):
    level: ClassVar[Level]
    state_type = SignClock

    def verdict(self, clock: SignClock, timeout: float) -> Finding:
        raise NotImplementedError

    def judge(self, options: Options, seen: Observations, memory: SignClock) -> Finding | ProbeRequest:
        activity, timeout = seen[ProcessProbe].activity, self.timeout(options)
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
        only_repeats = period.repeated is not None and clock.seconds - period.repeated < half
        is_verdict = self._fires(seen, clock, timeout) and self.name not in seen.firing
        is_due = is_verdict or clock.seconds // half > period.stacks_read // half
        return is_due and not only_repeats and (period.talked or 0) > period.stacks_read

    def _conclude(self, seen: Observations, clock: SignClock, timeout: float) -> Finding | ProbeRequest:
        fires = self._fires(seen, clock, timeout)
        is_standing, watch = fires and self.name in seen.firing, None
        if clock.period.keeps_waking and _is_watch_due(clock, seen.interval.counted, timeout, is_standing):
            watch = ConnectionWatchProbe([int(tid) for tid in reversed(clock.period.ran)], timeout, classify)
        if is_standing or (fires and not watch):
            return after_full_scan(self, seen, self.verdict(clock, timeout)._replace(later=watch))
        why = seen[ShortTrafficProbe].unavailable if watch else ""
        return Finding(UNKNOWN, why, later=watch) if why else Finding(later=watch)


def _is_watch_due(clock: SignClock, step: float, timeout: float, is_standing: bool) -> bool:
    """Returns whether to watch the job's sockets now, which is a tick before the result is needed."""
    watched = clock.period.watched
    age = float("inf") if watched is None else clock.seconds - watched
    if is_standing:
        return age >= max(timeout, _LONG_TIMEOUT)
    if clock.seconds + _UNEVEN * step >= timeout:
        return age > max(timeout / 4, 2 * step)
    return timeout >= _LONG_TIMEOUT and clock.seconds + step >= timeout / 2 and watched is None
