"""Work that is too slow for any rate to show, as `stall` and `idle` both count it: computing in bursts, and talking."""

from dataclasses import dataclass, field
from typing import Any, Optional, Union

from ..probes.activity import exchange_with_peers
from ..probes.base import Observations
from ..probes.logs.new_output import NewOutputProbe
from ..probes.network.flows import Exchange
from ..probes.network.probe import ConnectionWatchProbe, ShortTrafficProbe, watch_seconds
from ..probes.processes.usage import Activity
from .base import FIRING, UNKNOWN, Clock, Finding, ProbeRequest, Rule, Window, after_full_scan

COMPUTING_CORES = 0.005
BURST_SECONDS = 0.5
AVERAGE_SECONDS = 60  # shorter ticks are taken together, so that one sample of a monitor is no work
_LEAST_CPU_SECONDS = 0.1  # for timeouts so short that the rounding of /proc would pass for computing
_LONG_TIMEOUT = 600  # from here on a second watch on the sockets is cheap enough
_MOST_THREADS = 200


@dataclass(eq=False, repr=False)
class QuietPeriod:
    """What has happened since the rule's clock started. Each time is that clock's reading."""

    ran: dict[str, float] = field(default_factory=dict)  # by tid, the latest last
    is_crowded: bool = False  # more threads ran than that holds
    keeps_waking: bool = False
    talked: Optional[float] = None
    repeated: Optional[float] = None  # its output
    watched: Optional[float] = None  # its sockets
    stacks_read: float = 0


@dataclass(eq=False, repr=False)
class SlowWork:
    threads: Window = field(default_factory=Window)
    children: Window = field(default_factory=Window)
    period: QuietPeriod = field(default_factory=QuietPeriod)

    def is_computing(self, seen: Observations, activity: Activity, timeout: float) -> tuple[bool, bool]:
        """Returns whether the job computes, and whether it may."""
        length, seconds, used = min(timeout, AVERAGE_SECONDS), seen.interval.seconds, activity.computing
        both = either = used.thread >= BURST_SECONDS
        for window, amount in ((self.threads, used.thread), (self.children, used.children)):
            is_sure, is_possible = window.is_above(COMPUTING_CORES, seconds, amount, length)
            if sum(window.amounts) >= _LEAST_CPU_SECONDS:
                both, either = both or is_sure, either or is_possible
        return both, either


def confirm(
    rule: Rule[Any],
    seen: Observations,
    activity: Activity,
    quiet: Clock,
    memory: SlowWork,
    timeout: float,
    finding: Finding,
) -> Union[Finding, ProbeRequest]:
    """Returns the finding of a rule that has seen no work in this interval, unless the job's talk was work.

    That is asked at half of the timeout too, so that a healthy job gets no warning.
    """
    if not seen.interval.counts:
        return Finding()
    if quiet.seconds <= seen.interval.counted:
        memory.period = QuietPeriod()
    period = memory.period
    _note_interval(seen, activity, quiet.seconds, period, timeout)

    def go_on() -> Union[Finding, ProbeRequest]:
        is_standing = finding.status == FIRING and rule.name in seen.firing
        watch = _watch_if_due(seen, quiet.seconds, period, timeout, is_standing)
        if watch and not is_standing:
            why = seen[ShortTrafficProbe].unavailable
            return Finding(UNKNOWN, why, later=watch) if why else Finding(later=watch)
        return after_full_scan(rule, seen, finding._replace(later=watch)) if finding.status == FIRING else finding

    def weigh_talk(own_threads: Optional[list[int]]) -> Union[Finding, ProbeRequest]:
        period.stacks_read, worked = quiet.seconds, period.talked or 0
        if own_threads is not None and not period.is_crowded:
            worked = min(worked, max((period.ran.get(str(tid), 0) for tid in own_threads), default=0))
        if not worked or quiet.seconds - worked >= timeout:
            return go_on()
        quiet.seconds, quiet.intervals = quiet.seconds - worked, 0
        memory.period = QuietPeriod(dict.fromkeys(period.ran, 0), keeps_waking=period.keeps_waking)
        return Finding()

    only_repeats = period.repeated is not None and quiet.seconds - period.repeated < timeout / 2
    is_due = quiet.seconds // (timeout / 2) > period.stacks_read // (timeout / 2)
    is_verdict = finding.status == FIRING and rule.name not in seen.firing
    if period.talked and period.talked > period.stacks_read and not only_repeats and (is_due or is_verdict):
        from ..diagnosis.stacks.own_threads import OwnThreadsProbe

        return ProbeRequest(OwnThreadsProbe(), weigh_talk)
    return go_on()


def _note_interval(seen: Observations, activity: Activity, now: float, period: QuietPeriod, timeout: float) -> None:
    for tid in (*activity.born, *activity.woken):
        period.ran.pop(tid, None)
        period.ran[tid] = now
    if len(period.ran) > _MOST_THREADS:
        period.ran, period.is_crowded = (
            dict(list(period.ran.items())[-_MOST_THREADS:]),
            len(activity.woken) > _MOST_THREADS,
        )
    period.keeps_waking |= bool(activity.woken) and now > seen.interval.counted  # a hang begins inside an interval
    if exchange_with_peers(seen, activity) is Exchange.TALK:
        period.talked = now
    if (output := seen.find(NewOutputProbe)) and output.repeats_in:
        period.repeated = now
    if seen[ShortTrafficProbe].seconds >= watch_seconds(timeout):
        period.watched = now


def _watch_if_due(
    seen: Observations, now: float, period: QuietPeriod, timeout: float, is_standing: bool
) -> Optional[ConnectionWatchProbe]:
    """Returns the watch on the sockets, a tick before its result is needed."""
    step = seen.interval.counted
    age = float("inf") if period.watched is None else now - period.watched
    if is_standing:
        is_due = age >= max(timeout, _LONG_TIMEOUT)
    elif now + 1.2 * step >= timeout:  # ticks are not quite even
        is_due = age > max(timeout / 4, 2 * step)
    else:
        is_due = timeout >= _LONG_TIMEOUT and now + step >= timeout / 2 and period.watched is None
    if is_due and period.keeps_waking:
        return ConnectionWatchProbe([int(tid) for tid in reversed(period.ran)], timeout)
    return None
