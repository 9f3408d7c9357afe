"""For the timeout the job showed no sign of life."""

from __future__ import annotations

from ..clock import Clock, Window
from ..records import Record
from ..settings import IDLE_CORES, Settings
from ..text import elapsed
from .base import FIRING, UNKNOWN, Finding, Observation

IDLE_BYTES_PER_SECOND = 100


class StallMemory(Record):
    quiet: Clock = Clock()
    cpu: Window = Window()
    moved: Window = Window()


def judge(settings: Settings, seen: Observation, memory: StallMemory) -> Finding:
    activity, seconds, timeout = seen.activity, seen.interval.seconds, settings.stall_timeout
    if activity is None or activity.io_unseen:
        # Were the clock only to stand still, the quiet moments of a job whose work is unseen would add up.
        memory.quiet.restart()
        unseen = activity.io_unseen if activity else seen.processes_unseen
        return Finding(UNKNOWN, unseen) if unseen else Finding()
    cpu_now = seen.latest_cores() >= IDLE_CORES
    moved_now = activity.moved > 0 and activity.moved >= IDLE_BYTES_PER_SECOND * seconds
    if seen.interval.counts:
        memory.cpu.add(seconds, activity.cpu, timeout)
        memory.moved.add(seconds, activity.moved, timeout)
    cpu_overall = memory.cpu.rate() >= IDLE_CORES
    moved_overall = memory.moved.rate() >= IDLE_BYTES_PER_SECOND
    # A burst restarts the clock only if it lifts the average too, so that short ticks judge as long ones do.
    worked = (cpu_now and cpu_overall) or (moved_now and moved_overall)
    bursts = cpu_now or moved_now
    if worked or (bursts and not seen.interval.counts) or _shows_other_life(seen):
        memory.quiet.restart()
        return Finding()
    memory.quiet.advance(seen.interval)
    if bursts or cpu_overall or moved_overall or not (seen.interval.counts and memory.quiet.has_reached(timeout)):
        return Finding()
    return Finding(FIRING, f"No CPU, I/O or output {elapsed(memory.quiet.seconds, timeout)}")


def _shows_other_life(seen: Observation) -> bool:
    return seen.files_changed() or bool(seen.activity and (seen.activity.runnable or seen.activity.spawned_unseen))
