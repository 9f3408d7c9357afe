"""What the execute points advertise of their watchdog and its site file."""

from __future__ import annotations

from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from ...sweep.config import ToolError
from ...text import clean
from .. import bindings
from ..terminal import CommandError
from .records import RecordReader, parse_ad, text
from .tools import ads_of

_READER = RecordReader(["Name", "HasWatchdog", "WatchdogSiteWatches", "WatchdogSiteTimeout", "WatchdogHoldStuckAfter"])
_COLLECTOR_SECONDS = "10"


class Machine(NamedTuple):
    has_watchdog: bool
    watches: str | None  # the site file's expression; None before release 1.3
    timeout: str  # the site file's, if that watches every job
    holds_stuck_jobs: bool

    def chooses(self, job_ad: Any) -> bool | None:
        """Returns whether its site file has a job watched that has no setting; None if it does not say."""
        if not self.has_watchdog or self.watches == "false":
            return False
        with suppress(Exception):  # each release of the bindings has a type of its own for a bad expression
            if self.watches is not None:
                return str(_parsed(self.watches).eval(job_ad)).lower() in ("true", "1")
        return None


@cache
def _parsed(expression: str) -> Any:
    return bindings.classads().ExprTree(expression)


@cache
def machines_of(*pool: str) -> dict[str, Machine]:
    """Returns the startds by name, or none if the collector is silent. A dynamic slot's ad may be out of date."""
    question = "-constraint", "DynamicSlot =!= true", "-attributes", ",".join(_READER.attributes)
    try:
        ads = list(ads_of("condor_status", *pool, *question, QUERY_TIMEOUT=_COLLECTOR_SECONDS))
    except (ToolError, CommandError):
        return {}
    return {
        clean(text(slot, "Name").split("@", 1)[-1]): Machine(
            slot.get("HasWatchdog") is True,
            text(slot, "WatchdogSiteWatches") or None,
            clean(text(slot, "WatchdogSiteTimeout")),
            slot.get("WatchdogHoldStuckAfter") is not None,
        )
        for slot in map(_READER.from_ad, map(parse_ad, ads))
    }
