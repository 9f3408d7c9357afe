"""The cheap look at the job's processes on every tick."""

from dataclasses import dataclass
from typing import Optional, Union

from ...linux.proc import Stat
from ...settings.setting import Options
from ..base import Probe, Readings, Scene, Unseen
from ..container import is_known_container
from ..presence import ENGINE_CLIENTS, Presence
from .activity import HABITUAL_LOSSES, Activity, measure
from .samples import JobSample
from .walk import PartlyHidden, sample_job


@dataclass(eq=False, repr=False)
class ProcessNews:
    """What the job's processes are, and what they did since the last tick."""

    sample: Optional[JobSample] = None
    before: Optional[JobSample] = None
    activity: Optional[Activity] = None  # None unless they were seen at both ends of the interval
    unseen: str = ""  # why the sample is not all of the job


@dataclass(eq=False, repr=False)
class ProcessMemory:
    """The last sample, and how often children have taken their CPU time with them."""

    sample: Optional[JobSample] = None
    lost_children: int = 0

    def count_losses(self, count: int) -> None:
        self.lost_children = min(HABITUAL_LOSSES, self.lost_children + count)


class Processes(Probe[ProcessNews, ProcessMemory]):
    name = "processes"
    subject = "The job's processes"
    memory_kind = ProcessMemory

    @classmethod
    def is_wanted(cls, options: Options) -> bool:
        return True  # for RecentCpu and Syscall

    def look(self, scene: Scene, memory: ProcessMemory) -> Union[ProcessNews, Unseen]:
        job, attendance = scene.job, scene.readings[Presence]
        before, memory.sample = memory.sample, None
        if job.exited:
            return ProcessNews()
        if attendance.out_of_sight:
            return Unseen(self.subject, f"the payload runs in {attendance.out_of_sight}, out of the hook's sight")
        if attendance.first is None:
            why = f"/proc hides pid {job.pid}" if attendance.present else f"JobPid {job.pid} is not running"
            return Unseen(self.subject, why)
        try:
            sample = memory.sample = sample_in(scene, attendance.first, before)
        except PartlyHidden as why:
            return Unseen(self.subject, str(why))
        news = ProcessNews(sample, before)
        if sample.holdings.excess:
            scene.gaps.append(Unseen("Some of what the job has open", f"it has {sample.holdings.excess}"))
        if client := next((each.name for each in sample.processes if each.name in ENGINE_CLIENTS), ""):
            news.unseen = f"the job has {client} run a container, out of the hook's sight"
            scene.gaps.append(Unseen(self.subject, news.unseen))
        elif before:
            news.activity = measure(before, sample, memory.lost_children)
            memory.count_losses(min(1, news.activity.lost_children))
        return news


def sample_of(readings: Readings) -> Optional[JobSample]:
    news = readings.find(Processes)
    return news.sample if news else None


def activity_of(readings: Readings) -> Optional[Activity]:
    news = readings.find(Processes)
    return news.activity if news else None


def sample_in(scene: Scene, first: Stat, before: Optional[JobSample], search_all: bool = False) -> JobSample:
    scratch, contained = scene.job.scratch if scene.job.home else "", is_known_container(scene.proc, scene.job)
    return sample_job(scene.proc, first, scratch, scene.folder, before, search_all, contained)
