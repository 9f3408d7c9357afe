"""For the timeout the job has done no work: it used next to nothing, and wrote only what it had written before."""

from __future__ import annotations

from ..settings import kinds
from ..settings.spec import MAY_LOOK_IDLE, Options, Setting
from ..signs.signs import NEEDS_FOR_WORK
from ..text import elapsed, shorten_path
from ..thresholds import Level
from .base import FIRING, Finding, Words
from .quiet import QuietRule
from .sign_clock import SignClock

TIMEOUT = Setting(
    "IdleTimeout", kinds.TIMEOUT, "stuck after this long with no sign of work", no_site_default_for=MAY_LOOK_IDLE
)


class Idle(QuietRule):
    name, code = "idle", 7009
    settings, switch = (TIMEOUT,), TIMEOUT
    level, needs = Level.WORK, NEEDS_FOR_WORK
    advice = (
        "If the job was waiting for remote work, have it declare the wait with "
        "mkdir $_CONDOR_SCRATCH_DIR/.watchdog_pause, or print what gets done."
    )

    def in_words(self, options: Options, words: Words) -> str:
        return f"it uses next to nothing, and only writes lines that it has written before, for {words(TIMEOUT)}"

    def verdict(self, clock: SignClock, timeout: float) -> Finding:
        log = shorten_path(clock.period.repeats_in, 80)
        repeats = log and f", and the output only repeats itself in {log}"
        return Finding(FIRING, f"No work {elapsed(clock.seconds, timeout)}", repeats)
