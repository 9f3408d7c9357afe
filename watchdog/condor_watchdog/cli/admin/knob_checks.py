"""Our knobs as the admin has typed them. The config files pass over a mistyped one, so `install` and `doctor` tell."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ...condor.policy import FATE_BY_ACTION
from ...sweep.config import ToolError, read_config
from . import machine

_SWITCHES = {
    machine.ALWAYS_SWEEP: "false",
    "WATCHDOG_CLOSE_WHEN_SICK": "false",
    "WATCHDOG_MONITOR_GPUS": "true",
    "WATCHDOG_DEFAULT_POST_MORTEM": "false",
}
_ACTION = "WATCHDOG_DEFAULT_ACTION"
_HOLD_AFTER = "WATCHDOG_HOLD_STUCK_AFTER"


def mistyped_knobs() -> Iterator[str]:
    for name, default in _SWITCHES.items():
        if machine.word(name) not in ("", *machine.YES, *machine.NO):
            yield f"{_as_typed(name)} is neither true nor false, so {default} is used"
    if machine.word(_ACTION, "SCHEDD") not in ("", "report", *FATE_BY_ACTION):
        yield f"{_as_typed(_ACTION, 'SCHEDD')} is none of report, hold, retry and remove, so report is used"
    if machine.knob(_HOLD_AFTER, "STARTD") and machine.number(_HOLD_AFTER, 0, "STARTD") is None:
        yield f"{_as_typed(_HOLD_AFTER, 'STARTD')} is no number of seconds, so the startd may hold no job"
    if "execute" in machine.roles():
        with suppress(ToolError):  # the checks of the sweep report that
            yield from read_config().mistakes


def _as_typed(name: str, daemon: str = "STARTER") -> str:
    return f"{name} = {machine.knob(name, daemon)} in {machine.origin(name, daemon)}"
