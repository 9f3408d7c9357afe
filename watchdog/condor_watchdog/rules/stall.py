"""For the timeout the job showed no sign of life."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..probes.files.changes import FileChanges, files_changed
from ..probes.processes.activity import IDLE_BYTES_PER_SECOND, IDLE_CORES
from ..probes.processes.probe import Processes
from ..settings import kinds
from ..settings.setting import MAY_LOOK_IDLE, Options, Setting
from ..text import elapsed
from .base import FIRING, UNKNOWN, Finding, ProcessRule, Seen, Words
from .clock import Clock, Window

TIMEOUT = Setting(
    "StallTimeout", kinds.TIMEOUT, "stuck after this long with no sign of life", no_site_default_for=MAY_LOOK_IDLE
)


@dataclass
class Memory:
    """The time without life, and the CPU and the bytes of the latest timeout."""

    quiet: Clock = field(default_factory=Clock)
    cpu: Window = field(default_factory=Window)
    moved: Window = field(default_factory=Window)


class Stall(ProcessRule[Memory]):
    name, code = "stall", 7005
    settings, switch = (TIMEOUT,), TIMEOUT
    needs = (Processes, FileChanges)
    memory_kind, key_in_format_1 = Memory, "life"
    advice = (
        "If the job was only waiting, raise WatchdogStallTimeout, or have it declare the wait with "
        "mkdir $_CONDOR_SCRATCH_DIR/.watchdog_pause."
    )

    def in_words(self, options: Options, words: Words) -> str:
        return f"it shows no CPU, I/O or output for {words(TIMEOUT)}"

    def judge(self, options: Options, seen: Seen, memory: Memory) -> Finding:
        activity, seconds, timeout = seen[Processes].activity, seen.interval.seconds, options[TIMEOUT]
        if activity is None or activity.io_unseen:
            memory.quiet.restart()
            unseen = activity.io_unseen if activity else seen[Processes].unseen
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
        other_life = files_changed(seen) or activity.runnable or activity.spawned_unseen
        if worked or (bursts and not seen.interval.counts) or other_life:
            memory.quiet.restart()
            return Finding()
        memory.quiet.advance(seen.interval)
        if bursts or cpu_overall or moved_overall or not (seen.interval.counts and memory.quiet.has_reached(timeout)):
            return Finding()
        return Finding(FIRING, f"No CPU, I/O or output {elapsed(memory.quiet.seconds, timeout)}")
