"""Every sign of life and of work, as the rules read them from a tick's observations."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from ..linux.procfs import TICKS_PER_SECOND
from .base import Observations, Probe, ProbeContext
from .files.probes import FileChangeProbe, WatchedFileProbe
from .gpu import GpuProbe
from .logs.new_output import WORK_BYTES_PER_SECOND, NewOutputProbe
from .logs.probe import LogProbe
from .network.flows import Exchange
from .network.probe import ShortTrafficProbe
from .processes.probe import ProcessProbe, activity_of, sample_of
from .processes.usage import IDLE_BYTES_PER_SECOND, IDLE_CORES, Activity
from .storage import StorageProbe

NEEDS_FOR_WORK = (ProcessProbe, FileChangeProbe, NewOutputProbe, StorageProbe, ShortTrafficProbe, GpuProbe)
READ_BYTES_PER_SECOND = 100_000
WORK_CORES = 0.1  # of one process: the heartbeats of a whole cluster of workers can add up to as much
_POLLING_WAKES = 2
MOST_OF_THE_TIME = 0.5
# Outside FUSE a thread also wakes to ask a dead server or device again, though mostly not this often.
_ANSWERS_PER_SECOND = 0.5


class Rate(NamedTuple):
    """One sign of life that counts only above a threshold."""

    amount: float  # in the latest interval
    latest: float  # for each second of it
    enough: float


def latest_cores(seen: Observations) -> float:
    """Returns the job's CPU use, less the rounding of /proc, which in a very short interval would look like work."""
    activity = activity_of(seen)
    if activity is None or seen.interval.seconds <= 0:
        return 0.0
    return max(0.0, activity.cpu - 1 / TICKS_PER_SECOND) / seen.interval.seconds


def files_changed(seen: Observations) -> bool:
    """Returns whether a file in sight has changed, or the job has written to another, or may have."""
    changes, watched, logs = seen.find(FileChangeProbe), seen.find(WatchedFileProbe), seen.find(LogProbe)
    if (changes and changes.changed) or (watched and watched.changed) or (logs and logs.grew):
        return True
    activity = activity_of(seen)
    if activity and (activity.traffic.into_files or activity.traffic.dirtied):
        return True
    has_hidden_writes = (
        (changes and (changes.has_hidden_writes or changes.outside))
        or (watched and watched.unavailable)
        or seen.unavailable(WatchedFileProbe)
    )
    return bool(has_hidden_writes and activity and activity.traffic.written)


def shows_output(seen: Observations) -> bool:
    """Returns whether a file has changed or a GPU is busy."""
    return files_changed(seen) or seen[GpuProbe].is_busy


def exchange_with_peers(seen: Observations, activity: Activity) -> Exchange:
    """Returns the most that the job has exchanged with a peer outside, over connections of any length."""
    return Exchange(max(activity.traffic.exchange, min(seen[ShortTrafficProbe].exchange, Exchange.DATA)))


def is_certainly_alive(seen: Observations, activity: Activity) -> bool:
    """Returns whether there was a sign of life that counts however small it is."""
    moves_data = exchange_with_peers(seen, activity) is Exchange.DATA
    is_busy = bool(activity.runnable) or activity.spawned_unseen
    return shows_output(seen) or is_busy or moves_data or seen[ShortTrafficProbe].rate >= IDLE_BYTES_PER_SECOND


def _answered(seen: Observations) -> float:
    waits = seen[StorageProbe]
    return waits.answered + waits.unproven * (waits.wakes >= _ANSWERS_PER_SECOND)


def life_rates(seen: Observations, activity: Activity) -> tuple[Rate, Rate, Rate]:
    """Returns the job's CPU, its bytes, and its waits for storage that answers."""
    seconds = seen.interval.seconds
    return (
        Rate(activity.cpu, latest_cores(seen), IDLE_CORES),
        Rate(activity.moved, activity.moved / seconds if seconds else 0, IDLE_BYTES_PER_SECOND),
        Rate(_answered(seen) * seconds, _answered(seen), MOST_OF_THE_TIME),
    )


def stirred(seen: Observations, activity: Activity) -> bool:
    """Returns whether the latest interval had more than a job that has fallen silent would show."""
    moved = activity.moved > IDLE_BYTES_PER_SECOND * seen.interval.seconds
    return moved or latest_cores(seen) >= IDLE_CORES or seen[NewOutputProbe].appended > 0


def is_certain_work(seen: Observations, activity: Activity) -> bool:
    """Returns whether there was a sign of work that counts however small it is. Heartbeats and meters are none."""
    moves_data = exchange_with_peers(seen, activity) is Exchange.DATA
    is_busy = activity.spawned_unseen or seen[GpuProbe].is_busy
    return seen[NewOutputProbe].is_new or is_busy or moves_data or seen[ShortTrafficProbe].rate >= WORK_BYTES_PER_SECOND


def data_efforts(seen: Observations, activity: Activity) -> dict[str, float]:
    """Returns, for each way of moving data, for how many seconds the interval's amount would be work."""
    traffic = activity.traffic
    return {
        "storage": traffic.from_storage / IDLE_BYTES_PER_SECOND,
        "answers": _answered(seen) * seen.interval.seconds / MOST_OF_THE_TIME,
        "files": max(seen[NewOutputProbe].appended, traffic.into_files) / WORK_BYTES_PER_SECOND,
        "connection": traffic.busiest_tcp / WORK_BYTES_PER_SECOND,
        "reads": traffic.read / READ_BYTES_PER_SECOND,
    }


def work_efforts(seen: Observations, activity: Activity) -> dict[str, float]:
    """Returns the efforts of moving data, and that of the busiest process's CPU."""
    cpu = max(0, activity.busiest_cpu - 1 / TICKS_PER_SECOND) / WORK_CORES
    return {"processor": cpu, **data_efforts(seen, activity)}


def works_beside_cpu(seen: Observations, activity: Activity) -> bool:
    """Returns whether the latest interval had any sign of work but CPU."""
    return is_certain_work(seen, activity) or max(data_efforts(seen, activity).values()) > seen.interval.seconds


def why_life_is_hidden(seen: Observations) -> str:
    reading = seen[ProcessProbe]
    return reading.activity.io_unavailable if reading.activity else reading.unavailable


def why_work_is_hidden(seen: Observations) -> str:
    return why_life_is_hidden(seen) or seen[GpuProbe].unavailable


@dataclass(eq=False, repr=False)
class WakeState:
    """For each thread, in how many intervals, up to two, it has run since the job last worked."""

    counts: dict[str, int] = field(default_factory=dict)


class WakeProbe(Probe[set[int], WakeState]):
    """Finds the threads that have just run, or have done so repeatedly. A loop may poll less often than we tick."""

    name = "wakes"
    subject = "The threads' waking"
    state_type = WakeState
    always_runs = True

    def collect(self, context: ProbeContext, memory: WakeState) -> set[int]:
        sample, activity = sample_of(context.seen), activity_of(context.seen)
        just_woken = activity.woken if activity else []
        counts = Counter(memory.counts) + Counter(just_woken)
        # In a short interval the rounding of /proc alone can pass for work.
        computed = activity is not None and activity.cpu > IDLE_CORES * max(context.seconds, 2)
        worked = computed or files_changed(context.seen)
        alive = [] if worked or sample is None or not counts else [str(thread.tid) for thread in sample.threads]
        memory.counts = {tid: min(counts[tid], _POLLING_WAKES) for tid in alive if tid in counts}
        return {*map(int, just_woken), *(int(tid) for tid, count in memory.counts.items() if count >= _POLLING_WAKES)}
