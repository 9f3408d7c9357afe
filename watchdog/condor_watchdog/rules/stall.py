"""For the timeout the job showed no sign of life."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..probes.activity import (
    is_certainly_alive,
    life_rates,
    why_life_is_hidden,
    why_work_is_hidden,
)
from ..probes.base import Observations
from ..probes.files.probes import FileChangeProbe
from ..probes.gpu import GpuProbe
from ..probes.network.probe import ShortTrafficProbe
from ..probes.processes.probe import ProcessProbe
from ..probes.storage import StorageProbe
from ..settings import kinds
from ..settings.spec import MAY_LOOK_IDLE, Options, Setting
from ..text import elapsed
from .base import FIRING, UNKNOWN, Clock, Finding, ProbeRequest, Rule, Window, Words
from .slow_work import SlowWork, confirm

TIMEOUT = Setting(
    "StallTimeout", kinds.TIMEOUT, "stuck after this long with no sign of life", no_site_default_for=MAY_LOOK_IDLE
)


@dataclass(eq=False, repr=False)
class StallState:
    """The time without life, and the CPU, the bytes and the waits for storage of the latest timeout."""

    quiet: Clock = field(default_factory=Clock)
    cpu: Window = field(default_factory=Window)
    moved: Window = field(default_factory=Window)
    answered: Window = field(default_factory=Window)
    slow: SlowWork = field(default_factory=SlowWork)


class Stall(Rule[StallState]):
    name, code = "stall", 7005
    settings, switch = (TIMEOUT,), TIMEOUT
    needs = (ProcessProbe, FileChangeProbe, StorageProbe, ShortTrafficProbe, GpuProbe)
    state_type = StallState
    advice = (
        "If the job was only waiting, raise WatchdogStallTimeout, or have it declare the wait with "
        "mkdir $_CONDOR_SCRATCH_DIR/.watchdog_pause."
    )

    def in_words(self, options: Options, words: Words) -> str:
        return f"it shows no CPU, I/O or output for {words(TIMEOUT)}"

    def judge(self, options: Options, seen: Observations, memory: StallState) -> Finding | ProbeRequest:
        seconds, timeout = seen.interval.seconds, options[TIMEOUT]
        # Who sets this very timeout for a GPU job has chosen to go without seeing its GPUs.
        unavailable = why_work_is_hidden(seen) if TIMEOUT in options.implied else why_life_is_hidden(seen)
        if (activity := seen[ProcessProbe].activity) is None or unavailable:
            memory.quiet.restart()
            return Finding(UNKNOWN, unavailable) if unavailable else Finding()
        alive, in_doubt = memory.slow.is_computing(seen, activity, timeout)
        alive |= is_certainly_alive(seen, activity)
        windows = (memory.cpu, memory.moved, memory.answered)
        for window, (amount, latest, enough) in zip(windows, life_rates(seen, activity)):
            if seen.interval.counts:
                window.add(seconds, amount, timeout)
            # A burst restarts the clock only if it lifts the average too, so that short ticks judge as long ones do.
            alive |= latest >= enough and (window.rate() >= enough or not seen.interval.counts)
            in_doubt |= latest >= enough or window.rate() >= enough
        if alive:
            memory.quiet.restart()
            return Finding()
        memory.quiet.advance(seen.interval)
        finding = Finding()
        if not in_doubt and memory.quiet.has_reached(timeout):
            finding = Finding(FIRING, f"No CPU, I/O or output {elapsed(memory.quiet.seconds, timeout)}")
        return confirm(self, seen, activity, memory.quiet, memory.slow, timeout, finding)

    def quiet_seconds(self, options: Options, memory: StallState) -> float:
        return memory.quiet.seconds
