"""One line of `doctor`."""

from __future__ import annotations

from typing import NamedTuple

OK, WARNING, FAILURE = "ok", "warning", "FAILED"
INSTALL = "Run `condor_watchdog install` as root."


class Diagnosis(NamedTuple):
    level: str
    text: str
    cure: str = ""
