"""For the timeout the job has only ticked over: it used next to nothing, and wrote only what it had written before."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..probes.activity import (
    NEEDS_FOR_WORK,
    is_certain_work,
    stirred,
    why_work_is_hidden,
    work_efforts,
)
from ..probes.base import Observations
from ..probes.logs.new_output import WORK_BYTES_PER_SECOND, NewOutputProbe
from ..probes.processes.probe import ProcessProbe
from ..probes.processes.usage import Activity
from ..settings import kinds
from ..settings.spec import MAY_LOOK_IDLE, Options, Setting
from ..text import elapsed, shorten_path
from .base import FIRING, UNKNOWN, Clock, Finding, ProbeRequest, Rule, Window, Words, after_full_scan

TIMEOUT = Setting(
    "IdleTimeout", kinds.TIMEOUT, "stuck after this long of only ticking over", no_site_default_for=MAY_LOOK_IDLE
)
_AVERAGE_SECONDS = 60  # shorter ticks are taken together, so that one sample of a monitor is no work


@dataclass
class IdleState:
    """The time without work, and each effort of the last minute."""

    quiet: Clock = field(default_factory=Clock)
    efforts: dict[str, Window] = field(default_factory=dict)
    just_worked: bool = True
    repeats_in: str = ""


class Idle(Rule[IdleState]):
    name, code = "idle", 7009
    settings, switch = (TIMEOUT,), TIMEOUT
    needs = NEEDS_FOR_WORK
    state_type = IdleState
    advice = (
        "If the job was waiting for remote work, have it declare the wait with "
        "mkdir $_CONDOR_SCRATCH_DIR/.watchdog_pause, or print what gets done."
    )

    def in_words(self, options: Options, words: Words) -> str:
        return f"it uses next to nothing, and only writes lines that it has written before, for {words(TIMEOUT)}"

    def judge(self, options: Options, seen: Observations, memory: IdleState) -> Finding | ProbeRequest:
        activity, timeout = seen[ProcessProbe].activity, options[TIMEOUT]
        if (unavailable := why_work_is_hidden(seen)) or activity is None:
            memory.quiet, memory.efforts = Clock(), {}
            return Finding(UNKNOWN, unavailable) if unavailable else Finding()
        worked, in_doubt = _weigh(seen, activity, memory, min(timeout, _AVERAGE_SECONDS))
        worked |= is_certain_work(seen, activity) or bool(activity.runnable)
        # Work ends in the middle of an interval. So a job that falls silent is no sooner idle than stalled.
        trails_off, memory.just_worked = memory.just_worked and stirred(seen, activity), worked
        if worked or trails_off:
            memory.quiet, memory.repeats_in = Clock(), ""
            return Finding()
        memory.quiet.advance(seen.interval)
        memory.repeats_in = seen[NewOutputProbe].repeats_in or memory.repeats_in
        if in_doubt or not (seen.interval.counts and memory.quiet.has_reached(timeout)):
            return Finding()
        repeats = memory.repeats_in and f", and the output only repeats itself in {shorten_path(memory.repeats_in, 80)}"
        finding = Finding(FIRING, f"No work {elapsed(memory.quiet.seconds, timeout)}", repeats)
        return after_full_scan(self, seen, finding, WORK_BYTES_PER_SECOND)

    def quiet_seconds(self, options: Options, memory: IdleState) -> float:
        return memory.quiet.seconds


def _weigh(seen: Observations, activity: Activity, memory: IdleState, length: float) -> tuple[bool, bool]:
    """Returns whether some effort was work both in the latest interval and on average; and whether in either."""
    seconds, both, either = seen.interval.seconds, False, False
    for name, effort in work_efforts(seen, activity).items():
        window = memory.efforts.setdefault(name, Window())
        if seconds >= length or not seen.interval.counts:
            window.clear()
        window.add(seconds, effort, length, spans=8)
        latest, average = effort > seconds, window.rate() > 1
        both, either = both or (latest and average), either or latest or average
    return both, either
