"""For the timeout the job's GPUs together were busy for under 1% of each interval."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..probes.base import Observations
from ..probes.gpu import GpuProbe
from ..settings import kinds
from ..settings.spec import GPU, INTERACTIVE, Options, Setting
from ..text import elapsed
from .base import FIRING, UNKNOWN, Clock, Finding, Rule, Words

TIMEOUT = Setting(
    "GpuTimeout",
    kinds.TIMEOUT,
    "stuck after this long with its GPUs idle",
    no_site_default_for=(INTERACTIVE,),
    site_default_only_for=GPU,
)


@dataclass(eq=False, repr=False)
class GpuState:
    """The time since a GPU was last busy."""

    clock: Clock = field(default_factory=Clock)
    is_confirmed: bool = False  # by a figure that came after the timeout


class Gpu(Rule[GpuState]):
    name, code = "gpu", 7011
    settings, switch = (TIMEOUT,), TIMEOUT
    needs = (GpuProbe,)
    state_type = GpuState
    advice = (
        "Check that the program finds its GPU and does not fall back to the CPU. "
        "If it needs the GPU only at times, raise WatchdogGpuTimeout."
    )

    def in_words(self, options: Options, words: Words) -> str:
        return f"its GPUs are idle for {words(TIMEOUT)}"

    def judge(self, options: Options, seen: Observations, memory: GpuState) -> Finding:
        gpus, timeout = seen[GpuProbe], options[TIMEOUT]
        if gpus.busy is None or gpus.is_busy:
            memory.clock, memory.is_confirmed = Clock(), False
            why = gpus.unavailable or ("" if gpus.has_gpus or not seen.present else "the job has no GPU")
            return Finding(UNKNOWN, why) if why else Finding()
        memory.clock.advance(seen.interval)
        memory.is_confirmed |= gpus.is_fresh and memory.clock.has_reached(timeout)
        if not (seen.interval.counts and memory.is_confirmed):
            return Finding()
        return Finding(FIRING, f"No GPU of the job was busy {elapsed(memory.clock.seconds, timeout)}")
