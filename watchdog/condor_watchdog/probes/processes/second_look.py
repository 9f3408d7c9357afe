"""The thorough look before a verdict, for what leaves no trace from one tick to the next."""

from __future__ import annotations

import time
from typing import NamedTuple

from ...linux.proc import Stat
from ..base import Probe, Scene, Unseen
from ..helper import NoAnswer, ask_helper
from ..presence import Presence
from .activity import measure
from .probe import Processes, ProcessMemory, sample_in
from .samples import JobSample
from .walk import PartlyHidden

_CLOSE_WATCH_SECONDS = 1.0
_CLOSE_WATCH_STEP = 0.02


class Missed(NamedTuple):
    """What the cheap look did not see."""

    processes: bool = False  # if so, the next interval starts from the fuller sample
    tcp_rate: float = 0  # bytes a second over connections that open and close between two ticks


class SecondLook(Probe[Missed, ProcessMemory]):
    name, subject, memory_kind = Processes.name, Processes.subject, ProcessMemory

    def look(self, scene: Scene, memory: ProcessMemory) -> Missed | Unseen:
        first, news = scene.readings[Presence].first, scene.readings[Processes]
        if first is None or news.sample is None or news.activity is None:
            return Missed()
        try:
            if found := _more_processes(scene, first, news.sample, news.activity.ran):
                memory.sample, lost = found
                memory.count_losses(lost)
                return Missed(processes=True)
            woken = set(map(int, news.activity.woken)) - set(map(int, news.activity.runnable))
            return Missed(tcp_rate=_short_tcp_rate(scene, news.sample, woken) if woken else 0)
        except (PartlyHidden, NoAnswer) as why:
            return Unseen(self.subject, str(why))


def _more_processes(scene: Scene, first: Stat, sample: JobSample, ran: bool) -> tuple[JobSample, int] | None:
    """A fuller sample and the number of children lost, if there is more to the job."""
    fuller = sample_in(scene, first, sample, search_all=True)
    known = {process.pid for process in sample.processes}
    members = {process.pid for process in fuller.processes}
    if any(each.pid not in known and each.parent not in members for each in fuller.processes):
        return fuller, 0
    # Children that nobody waits for leave no trace, so short-lived ones must be caught in the act.
    deadline = time.monotonic() + _CLOSE_WATCH_SECONDS
    while ran and sample.cgroup_cpu is None and time.monotonic() < deadline:
        time.sleep(_CLOSE_WATCH_STEP)
        if scene.proc.last_pid() != fuller.last_pid or len(fuller.processes) > len(known):
            previous, fuller = fuller, sample_in(scene, first, fuller)
            if lost := measure(previous, fuller).lost_children:
                return fuller, lost
    return None


def _short_tcp_rate(scene: Scene, sample: JobSample, woken: set[int]) -> float:
    def watch() -> float:
        from .short_connections import watch_connections

        return watch_connections(scene.proc, [each for each in sample.threads if each.tid in woken], scene.seconds)

    return ask_helper(scene.folder, "connections", float, watch)
