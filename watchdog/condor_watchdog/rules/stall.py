"""For the timeout the job showed no sign of life."""

from __future__ import annotations

from ..settings import kinds
from ..settings.spec import MAY_LOOK_IDLE, Options, Setting
from ..signs.signs import NEEDS_FOR_LIFE
from ..text import elapsed
from ..thresholds import Level
from .base import FIRING, Finding, Words
from .quiet import QuietRule
from .sign_clock import SignClock

TIMEOUT = Setting(
    "StallTimeout", kinds.TIMEOUT, "stuck after this long with no sign of life", no_site_default_for=MAY_LOOK_IDLE
)


class Stall(QuietRule):
    name, code = "stall", 7005
    settings, switch = (TIMEOUT,), TIMEOUT
    level, needs = Level.LIFE, NEEDS_FOR_LIFE
    advice = (
        "If the job was only waiting, raise WatchdogStallTimeout, or have it declare the wait with "
        "mkdir $_CONDOR_SCRATCH_DIR/.watchdog_pause."
    )

    def in_words(self, options: Options, words: Words) -> str:
        return f"it shows no CPU, I/O or output for {words(TIMEOUT)}"

    def verdict(self, clock: SignClock, timeout: float) -> Finding:
        return Finding(FIRING, f"No CPU, I/O or output {elapsed(clock.seconds, timeout)}")
