"""For the timeout the job has done no work: it used next to nothing, and wrote only what it had written before."""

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
from ..probes.logs.new_output import NewOutputProbe
from ..probes.processes.probe import ProcessProbe
from ..probes.processes.usage import Activity
from ..settings import kinds
from ..settings.spec import MAY_LOOK_IDLE, Options, Setting
from ..text import elapsed, shorten_path
from .base import FIRING, UNKNOWN, Clock, Finding, ProbeRequest, Rule, Window, Words
from .slow_work import AVERAGE_SECONDS, SlowWork, confirm

TIMEOUT = Setting(
    "IdleTimeout", kinds.TIMEOUT, "stuck after this long with no sign of work", no_site_default_for=MAY_LOOK_IDLE
)


@dataclass(eq=False, repr=False)
class IdleState:
    """The time without work, and each effort of the last minute."""

    quiet: Clock = field(default_factory=Clock)
    efforts: dict[str, Window] = field(default_factory=dict)
    just_worked: bool = True
    repeats_in: str = ""
    slow: SlowWork = field(default_factory=SlowWork)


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
        worked, in_doubt = _weigh(seen, activity, memory, timeout)
        worked |= is_certain_work(seen, activity) or bool(activity.runnable)
        # Work ends in the middle of an interval. So a job that falls silent is no sooner idle than stalled.
        trails_off, memory.just_worked = memory.just_worked and stirred(seen, activity), worked
        if worked or trails_off:
            memory.quiet, memory.repeats_in = Clock(), ""
            return Finding()
        memory.quiet.advance(seen.interval)
        memory.repeats_in = seen[NewOutputProbe].repeats_in or memory.repeats_in
        finding = Finding()
        if not in_doubt and memory.quiet.has_reached(timeout):
            log = shorten_path(memory.repeats_in, 80)
            repeats = log and f", and the output only repeats itself in {log}"
            finding = Finding(FIRING, f"No work {elapsed(memory.quiet.seconds, timeout)}", repeats)
        return confirm(self, seen, activity, memory.quiet, memory.slow, timeout, finding)

    def quiet_seconds(self, options: Options, memory: IdleState) -> float:
        return memory.quiet.seconds


def _weigh(seen: Observations, activity: Activity, memory: IdleState, timeout: float) -> tuple[bool, bool]:
    """Returns whether some effort was work both in the latest interval and on average; and whether in either."""
    both, either = memory.slow.is_computing(seen, activity, timeout)
    for name, effort in work_efforts(seen, activity).items():
        window = memory.efforts.setdefault(name, Window())
        if not seen.interval.counts:
            window.clear()
        is_sure, is_possible = window.is_above(1, seen.interval.seconds, effort, min(timeout, AVERAGE_SECONDS))
        both, either = both or is_sure, either or is_possible
    return both, either
