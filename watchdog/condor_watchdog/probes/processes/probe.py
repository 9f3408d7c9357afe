"""The cheap look at the job's processes on every tick, and the thorough one before a verdict."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Optional

from ...linux.proc import Stat
from ...settings.setting import Options
from ..base import Probe, Readings, Scene, Unseen
from ..presence import ENGINE_CLIENTS, Presence
from .activity import HABITUAL_LOSSES, Activity, measure
from .samples import JobSample
from .walk import PartlyHidden, sample_job

_CLOSE_WATCH_SECONDS = 1.0
_CLOSE_WATCH_STEP = 0.02


@dataclass
class ProcessNews:
    """What the job's processes are, and what they did since the last tick."""

    sample: JobSample | None = None
    before: JobSample | None = None
    activity: Activity | None = None  # None unless they were seen at both ends of the interval
    unseen: str = ""  # why the sample is not all of the job


@dataclass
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

    def look(self, scene: Scene, memory: ProcessMemory) -> ProcessNews | Unseen:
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
            sample = memory.sample = _sample(scene, attendance.first, before)
        except PartlyHidden as why:
            return Unseen(self.subject, str(why))
        news = ProcessNews(sample, before)
        if client := next((each.name for each in sample.processes if each.name in ENGINE_CLIENTS), ""):
            news.unseen = f"the job has {client} run a container, out of the hook's sight"
            scene.gaps.append(Unseen(self.subject, news.unseen))
        elif before:
            news.activity = measure(before, sample, memory.lost_children)
            memory.count_losses(min(1, news.activity.lost_children))
        return news


class SecondLook(Probe[bool, ProcessMemory]):
    """Whether the cheap look has missed part of the job. If so, the next interval starts from the fuller sample."""

    name, subject, memory_kind = Processes.name, Processes.subject, ProcessMemory

    def look(self, scene: Scene, memory: ProcessMemory) -> bool | Unseen:
        first, news = scene.readings[Presence].first, scene.readings[Processes]
        if first is None or news.sample is None or news.activity is None:
            return False
        try:
            found = _look_again(scene, first, news.sample, news.activity.ran)
        except PartlyHidden as why:
            return Unseen(self.subject, str(why))
        if found:
            memory.sample, lost = found
            memory.count_losses(lost)
        return found is not None


def sample_of(readings: Readings) -> JobSample | None:
    news = readings.find(Processes)
    return news.sample if news else None


def activity_of(readings: Readings) -> Activity | None:
    news = readings.find(Processes)
    return news.activity if news else None


def _sample(scene: Scene, first: Stat, before: JobSample | None, search_all: bool = False) -> JobSample:
    return sample_job(scene.proc, first, scene.job.scratch if scene.job.home else "", scene.folder, before, search_all)


def _look_again(scene: Scene, first: Stat, sample: JobSample, ran: bool) -> tuple[JobSample, int] | None:
    """A fuller sample and the number of children lost, if there is more to the job."""
    fuller = _sample(scene, first, sample, search_all=True)
    known = {process.pid for process in sample.processes}
    members = {process.pid for process in fuller.processes}
    if any(each.pid not in known and each.parent not in members for each in fuller.processes):
        return fuller, 0
    # Children that nobody waits for leave no trace, so short-lived ones must be caught in the act.
    deadline = time.monotonic() + _CLOSE_WATCH_SECONDS
    while ran and sample.cgroup_cpu is None and time.monotonic() < deadline:
        time.sleep(_CLOSE_WATCH_STEP)
        if scene.proc.last_pid() != fuller.last_pid or len(fuller.processes) > len(known):
            previous, fuller = fuller, _sample(scene, first, fuller)
            if lost := measure(previous, fuller).lost_children:
                return fuller, lost
    return None
