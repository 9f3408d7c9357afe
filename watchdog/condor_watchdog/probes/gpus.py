"""How busy the job's GPUs are, by HTCondor's own monitor. One look of ours each tick would miss most work."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Optional

from ..settings.setting import Options
from .base import Probe, Scene

if TYPE_CHECKING:
    from ..condor.gpu_monitor import Figure

BUSY_GPUS = 0.01
_MISSED_FIGURES = 3
_LONGEST_SPACING = 1800


class GpuNews(NamedTuple):
    has_gpus: bool = False
    busy: Optional[float] = None  # how many, between the monitor's last two figures
    is_fresh: bool = False  # the last has come since the last tick
    unseen: str = ""

    @property
    def is_busy(self) -> bool:
        return self.busy is not None and self.busy >= BUSY_GPUS


@dataclass(eq=False, repr=False)
class GpuMemory:
    """The monitor's last figure."""

    count: Optional[float] = None
    time: float = 0
    job_average: float = 0
    busy: Optional[float] = None
    doubt: str = "HTCondor's GPU monitor has given only one figure so far"  # while `busy` is None
    spacing: float = 0  # the longest time between two figures
    waited: float = 0


class Gpus(Probe[GpuNews, GpuMemory]):
    name = "gpus"
    subject = "The job's GPUs"
    memory_kind = GpuMemory

    @classmethod
    def is_wanted(cls, options: Options) -> bool:
        return True

    def look(self, scene: Scene, memory: GpuMemory) -> GpuNews:
        ad = scene.job.ad
        if scene.job.exited or not (ad.flag("GpusProvisioned") or ad.string("AssignedGPUs") or ad.flag("RequestGPUs")):
            return GpuNews()
        from ..condor.gpu_monitor import read_figure

        figure = read_figure(scene.job.scratch)
        if figure is None:
            memory.count = memory.busy = None
            return GpuNews(True, unseen="HTCondor's GPU monitor gives no figures for this slot")
        is_fresh = _take(figure, memory)
        memory.waited = 0 if is_fresh else memory.waited + scene.seconds
        if memory.busy is not None and memory.waited > _MISSED_FIGURES * max(memory.spacing, scene.seconds):
            memory.busy, memory.doubt = None, "HTCondor's GPU monitor has stopped giving figures"
        return GpuNews(True, memory.busy, is_fresh, memory.doubt if memory.busy is None else "")


def _take(figure: "Figure", memory: GpuMemory) -> bool:
    """Whether it is a new one."""
    if memory.count is None:
        memory.count, memory.time, memory.job_average = figure.seconds, figure.time, figure.job_average
        return False
    gain, spacing = figure.seconds - memory.count, figure.time - memory.time
    is_flat = abs(gain) <= figure.blur
    # Other cron jobs can refresh LastUpdate. But while the monitor lives, a flat count makes the job's average fall.
    if spacing == 0 or (is_flat and 0 < figure.job_average == memory.job_average):
        return False
    if spacing < 0 or gain < -figure.blur:
        memory.count, memory.busy, memory.doubt = figure.seconds, None, "the count of HTCondor's GPU monitor has fallen"
    elif is_flat and memory.busy is not None and memory.busy < BUSY_GPUS and gain >= BUSY_GPUS * spacing:
        memory.busy = 0.0  # the count stays, so that work hidden in the blur adds up
    else:
        memory.count, memory.busy = max(figure.seconds, memory.count), max(0.0, gain) / spacing
    memory.time, memory.job_average = figure.time, figure.job_average
    memory.spacing = min(_LONGEST_SPACING, max(memory.spacing, spacing))
    return True
