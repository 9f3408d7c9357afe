"""The whole job averaged too little CPU over the timeout, and over the latest interval."""

from __future__ import annotations

from ..probes.gpus import Gpus
from ..probes.processes.activity import IDLE_CORES
from ..probes.processes.probe import Processes
from ..settings import kinds
from ..settings.setting import MAY_LOOK_IDLE, Options, Role, Setting
from ..text import elapsed
from .base import FIRING, UNKNOWN, Finding, ProcessRule, Seen, Words
from .clock import Window

TIMEOUT = Setting(
    "CpuTimeout",
    kinds.TIMEOUT,
    "stuck after this long with next to no CPU",
    role=Role.CPU_AVERAGE,
    no_site_default_for=MAY_LOOK_IDLE,
)
BELOW = Setting("CpuBelow", kinds.CORES, "what counts as next to no CPU (default 0.05 cores)", IDLE_CORES)
_HIDDEN = "the CPU of the job's children cannot be accounted (SIGCHLD is ignored or they are orphans, and no cgroup)"


class Cpu(ProcessRule[Window]):
    name, code = "cpu", 7002
    settings, switch = (TIMEOUT, BELOW), TIMEOUT
    needs = (Processes, Gpus)
    memory_kind, key_in_format_1 = Window, "cpu_window"
    advice = "If the job needs little CPU at times, lower WatchdogCpuBelow or use WatchdogStallTimeout instead."

    def in_words(self, options: Options, words: Words) -> str:
        return f"it averages less than {words(BELOW)} cores of CPU for {words(TIMEOUT)}"

    def judge(self, options: Options, seen: Seen, memory: Window) -> Finding:
        processes, timeout, below = seen[Processes], options[TIMEOUT], options[BELOW]
        activity = processes.activity
        if processes.unseen or (activity and activity.cpu_hidden):
            memory.clear()  # the unseen part may have worked hard
            return Finding(UNKNOWN, processes.unseen or _HIDDEN)
        if seen[Gpus].is_busy:
            memory.clear()
            return Finding()
        busy = seen.latest_cores() >= below
        if activity is None or not seen.interval.counts:
            if busy:
                memory.clear()
            return Finding()
        memory.add(seen.interval.counted, activity.cpu, timeout)
        if busy or memory.rate() >= below or not memory.covers(timeout):
            return Finding()
        span = elapsed(sum(memory.seconds), timeout)
        return Finding(FIRING, f"CPU use was {memory.rate():.2f} cores, below {below:g}, {span}")

    def spell(self, options: Options, memory: Window) -> float:
        return memory.seconds_below(options[BELOW])
