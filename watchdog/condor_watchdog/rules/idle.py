"""For the timeout the job has only ticked over: it used next to nothing, and wrote only what it had written before."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..linux.proc import TICKS_PER_SECOND
from ..probes.logs.novelty import WORK_BYTES_PER_SECOND, Novelty
from ..probes.processes.activity import IDLE_BYTES_PER_SECOND, IDLE_CORES, Activity
from ..probes.processes.probe import Processes
from ..probes.processes.second_look import Missed
from ..settings import kinds
from ..settings.setting import MAY_LOOK_IDLE, Options, Setting
from ..text import elapsed, shorten_path
from . import work
from .base import FIRING, UNKNOWN, Finding, ProcessRule, Seen, Words
from .clock import Clock, Window

TIMEOUT = Setting(
    "IdleTimeout", kinds.TIMEOUT, "stuck after this long of only ticking over", no_site_default_for=MAY_LOOK_IDLE
)
WORK_CORES = 0.1  # of one process: the heartbeats of a whole cluster of workers can add up to as much
_AVERAGE_SECONDS = 60  # shorter ticks are taken together, so that one sample of a monitor is no work


@dataclass(eq=False, repr=False)
class Memory:
    """The time without work, and each effort of the last minute."""

    quiet: Clock = field(default_factory=Clock)
    efforts: dict[str, Window] = field(default_factory=dict)
    just_worked: bool = True
    repeats_in: str = ""


class Idle(ProcessRule[Memory]):
    name, code = "idle", 7009
    settings, switch = (TIMEOUT,), TIMEOUT
    needs = work.NEEDS
    memory_kind = Memory
    reads_output = True
    advice = (
        "If the job was waiting for remote work, have it declare the wait with "
        "mkdir $_CONDOR_SCRATCH_DIR/.watchdog_pause, or print what gets done."
    )

    def in_words(self, options: Options, words: Words) -> str:
        return f"it uses next to nothing, and only writes lines that it has written before, for {words(TIMEOUT)}"

    def judge(self, options: Options, seen: Seen, memory: Memory) -> Finding:
        activity, timeout = seen[Processes].activity, options[TIMEOUT]
        if (unseen := work.blindness(seen)) or activity is None:
            memory.quiet, memory.efforts = Clock(), {}
            return Finding(UNKNOWN, unseen) if unseen else Finding()
        worked, in_doubt = _weigh(seen, activity, memory, min(timeout, _AVERAGE_SECONDS))
        worked |= work.is_certain(seen, activity) or bool(activity.runnable)
        # Work ends in the middle of an interval. So a job that falls silent is no sooner idle than stalled.
        trails_off, memory.just_worked = memory.just_worked and _stirred(seen, activity), worked
        if worked or trails_off:
            memory.quiet, memory.repeats_in = Clock(), ""
            return Finding()
        memory.quiet.advance(seen.interval)
        memory.repeats_in = seen[Novelty].repeats_in or memory.repeats_in
        if in_doubt or not (seen.interval.counts and memory.quiet.has_reached(timeout)):
            return Finding()
        repeats = memory.repeats_in and f", and the output only repeats itself in {shorten_path(memory.repeats_in, 80)}"
        return Finding(FIRING, f"No work {elapsed(memory.quiet.seconds, timeout)}{repeats}")

    def is_refuted_by(self, answer: Missed) -> bool:
        return answer.processes or answer.tcp_rate >= WORK_BYTES_PER_SECOND

    def spell(self, options: Options, memory: Memory) -> float:
        return memory.quiet.seconds


def _weigh(seen: Seen, activity: Activity, memory: Memory, length: float) -> tuple[bool, bool]:
    """Whether some effort was work both in the latest interval and on average; and whether in either."""
    seconds, both, either = seen.interval.seconds, False, False
    cpu = max(0, activity.busiest_cpu - 1 / TICKS_PER_SECOND) / WORK_CORES
    for name, effort in {"processor": cpu, **work.data_efforts(seen, activity)}.items():
        window = memory.efforts.setdefault(name, Window())
        if seconds >= length or not seen.interval.counts:
            window.clear()
        window.add(seconds, effort, length, spans=8)
        latest, average = effort > seconds, window.rate() > 1
        both, either = both or (latest and average), either or latest or average
    return both, either


def _stirred(seen: Seen, activity: Activity) -> bool:
    moved = activity.moved > IDLE_BYTES_PER_SECOND * seen.interval.seconds
    return moved or seen.latest_cores() >= IDLE_CORES or seen[Novelty].appended > 0
