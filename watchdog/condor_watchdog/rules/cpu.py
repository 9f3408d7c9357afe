"""The whole job averaged too little CPU over the timeout, and over the latest interval."""

from __future__ import annotations

from ..probes.base import Observations
from ..probes.gpu import GpuProbe
from ..probes.processes.probe import ProcessProbe
from ..settings import kinds
from ..settings.spec import MAY_LOOK_IDLE, Options, Role, Setting
from ..text import elapsed
from ..thresholds import IDLE_CORES
from .base import FIRING, UNKNOWN, Finding, ProbeRequest, Rule, Window, Words, after_full_scan

TIMEOUT = Setting(
    "CpuTimeout",
    kinds.TIMEOUT,
    "stuck after this long with next to no CPU",
    role=Role.CPU_AVERAGE,
    no_site_default_for=MAY_LOOK_IDLE,
)
BELOW = Setting("CpuBelow", kinds.CORES, "what counts as next to no CPU (default 0.05 cores)", IDLE_CORES)
_HIDDEN = "the CPU of the job's children cannot be accounted (SIGCHLD is ignored or they are orphans, and no cgroup)"


class Cpu(Rule[Window]):
    name, code = "cpu", 7002
    settings, switch = (TIMEOUT, BELOW), TIMEOUT
    needs = (ProcessProbe, GpuProbe)
    state_type = Window
    advice = "If the job needs little CPU at times, lower WatchdogCpuBelow or use WatchdogStallTimeout instead."

    def in_words(self, options: Options, words: Words) -> str:
        return f"it averages less than {words(BELOW)} cores of CPU for {words(TIMEOUT)}"

    def judge(self, options: Options, seen: Observations, memory: Window) -> Finding | ProbeRequest:
        processes, timeout, below = seen[ProcessProbe], options[TIMEOUT], options[BELOW]
        activity = processes.activity
        if processes.unavailable or (activity and activity.cpu_hidden):
            memory.clear()  # the unseen part may have worked hard
            return Finding(UNKNOWN, processes.unavailable or _HIDDEN)
        if seen[GpuProbe].is_busy:
            memory.clear()
            return Finding()
        busy = activity is not None and activity.cores(seen.interval.seconds) >= below
        if activity is None or not seen.interval.counts:
            if busy:
                memory.clear()
            return Finding()
        memory.add(seen.interval.counted, activity.cpu, timeout)
        if busy or memory.rate() >= below or not memory.covers(timeout):
            return Finding()
        span = elapsed(sum(memory.seconds), timeout)
        finding = Finding(FIRING, f"CPU use was {memory.rate():.2f} cores, below {below:g}, {span}")
        return after_full_scan(self, seen, finding)

    def quiet_seconds(self, options: Options, memory: Window) -> float:
        return memory.seconds_below(options[BELOW])
