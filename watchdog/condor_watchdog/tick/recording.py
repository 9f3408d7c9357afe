"""One tick's observations as a line of JSON, for a test or a bug report. It has none of the job's log text."""

from __future__ import annotations

from typing import Any

from .. import __version__
from ..probes.base import Unavailable
from ..probes.catalog import PROBES
from ..probes.liveness import LivenessProbe
from ..probes.logs.scanner import LogReading, Matches
from ..probes.processes.probe import ProcessReading
from ..rules import RULES
from ..settings.spec import PREFIX
from ..storage.codec import to_json
from .evaluate import firing
from .probe_runner import ProbeRunner

_OUR_WORDS = ("unavailable", "unread_output")


def record(runner: ProbeRunner) -> bytes:
    """Returns the line. Of the probes of every tick, it has only those that rules read: others hold variables."""
    job, seen = runner.context.job, runner.seen
    unread = set(PROBES) - {LivenessProbe, *(probe for rule in RULES.values() for probe in rule.needs)}
    tick = {
        "version": __version__,
        "settings": {name: job.ad.text(name) for name in job.ad.names(PREFIX)},
        "job": {name: getattr(job, name) for name in ("pid", "suspended", "exited", "killed", "interval")},
        "seconds": seen.interval.seconds,
        "firing": firing(runner.findings),
        "looks": {probe.__name__: _kept(reading) for probe, reading in seen.by_probe.items() if probe not in unread},
    }
    return to_json(tick) + b"\n"


def _kept(reading: Any) -> dict[str, object]:
    if isinstance(reading, ProcessReading):  # its activity follows from the rest
        reading = {**vars(reading), "activity": reading.activity is not None, "judged": None}
    elif isinstance(reading, LogReading):
        kept = {name: it for name, it in vars(reading).items() if isinstance(it, int) or name in _OUR_WORDS}
        line, matches = None if reading.progress_line is None else "", dict.fromkeys(reading.matches, Matches("", ""))
        reading = {**kept, "matches": matches, "progress_line": line}
    return {"unseen" if isinstance(reading, Unavailable) else "reading": reading}
