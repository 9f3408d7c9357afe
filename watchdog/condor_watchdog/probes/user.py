"""When the user's own probe is due, and what it last said.

It runs under a lock of its own and leaves its report in a file, so that a slow probe holds up no other tick.
"""

from __future__ import annotations

import os
import time

from .. import limits
from ..condor.ad import is_name, literal
from ..records import Record, parse_json, restore, to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..condor.job import Job
    from ..folder import StateFolder
    from ..settings import Settings

_NAME = "probe.json"
_FORMAT = 1


class ProbeReport(Record):
    format: int = _FORMAT
    run: str = ""
    started: float | None = None  # on the monotonic clock
    values: dict[str, str] = {}  # ClassAd text by name; `undefined` for those that it has ceased to give
    problem: str = ""


def refuse_probe_if_barred(job: Job, settings: Settings, allowed: bool) -> None:
    if settings.probe and (job.container or not allowed):
        why = "the hook runs none for a container job" if allowed else "this site does not allow it (AllowProbe)"
        settings.problems.append(f"WatchdogProbe is not run: {why}")
        settings.probe = ""


def read_probe_report(job: Job, settings: Settings, folder: StateFolder) -> ProbeReport:
    try:
        data = folder.read(_NAME, 4 * limits.PROBE_OUTPUT_BYTES) if settings.probe else None
        report = restore(ProbeReport, parse_json(data)) if data else ProbeReport()
        for name, text in report.values.items():
            literal(text if is_name(name) else "")
    except (OSError, ValueError):
        return ProbeReport()
    sound = report.format == _FORMAT and report.run == job.run and len(report.values) <= limits.PROBE_NAMES
    return report if sound else ProbeReport()


def run_probe_if_due(job: Job, settings: Settings, folder: StateFolder, ad_text: bytes) -> None:
    if not settings.probe or job.suspended or job.exited or job.node:
        return
    report = read_probe_report(job, settings, folder)
    now = time.monotonic()
    if report.started is not None and 0 <= now - report.started < settings.probe_interval:
        return
    lock = folder.lock("probe-turn.lock")
    if lock is None:
        return
    try:
        from .user_run import run_probe

        report.run, report.started = job.run, now
        folder.write(_NAME, to_json(report))
        values, report.problem = run_probe(job, settings.probe, folder, ad_text)
        report.values = _merge(report.values, values)
        if not report.problem and len({name.lower() for name in values} - set(map(str.lower, report.values))):
            report.problem = f"WatchdogProbe has used more than {limits.PROBE_NAMES} names in this run"
        folder.write(_NAME, to_json(report))
    finally:
        os.close(lock)


def _merge(earlier: dict[str, str], latest: dict[str, str]) -> dict[str, str]:
    """A name keeps its first spelling, since ClassAds ignore letter case."""
    spellings = {name.lower(): name for name in [*latest, *earlier]}
    merged = dict.fromkeys(earlier, "undefined")
    merged.update({spellings[name.lower()]: text for name, text in latest.items()})
    return dict(list(merged.items())[: limits.PROBE_NAMES])
