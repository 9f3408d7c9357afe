"""Which threads keep waking while the job gets nothing done. A loop may poll less often than the hook ticks."""

from collections import Counter
from dataclasses import dataclass, field

from ...settings.setting import Options
from ..base import Probe, Scene
from ..files.changes import files_changed
from ..processes.activity import IDLE_CORES
from ..processes.probe import activity_of, sample_of

_POLLING_WAKES = 2


@dataclass(eq=False, repr=False)
class WakeMemory:
    """By tid: in how many intervals, up to two, it has run since the job last worked."""

    counts: dict[str, int] = field(default_factory=dict)


class Wakes(Probe[set[int], WakeMemory]):
    """The threads that have just run, or have done so repeatedly."""

    name = "wakes"
    subject = "The threads' waking"
    memory_kind = WakeMemory

    @classmethod
    def is_wanted(cls, options: Options) -> bool:
        return True

    def look(self, scene: Scene, memory: WakeMemory) -> set[int]:
        sample, activity = sample_of(scene.readings), activity_of(scene.readings)
        just_woken = activity.woken if activity else []
        counts = Counter(memory.counts) + Counter(just_woken)
        # In a short interval the rounding of /proc alone can pass for work.
        computed = activity is not None and activity.cpu > IDLE_CORES * max(scene.seconds, 2)
        worked = computed or files_changed(scene.readings)
        alive = [] if worked or sample is None or not counts else [str(thread.tid) for thread in sample.threads]
        memory.counts = {tid: min(counts[tid], _POLLING_WAKES) for tid in alive if tid in counts}
        return {*map(int, just_woken), *(int(tid) for tid, count in memory.counts.items() if count >= _POLLING_WAKES)}
