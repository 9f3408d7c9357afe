"""When the user's own script is due, and what it last said.

It runs under a lock of its own and leaves its report in a file, so that a slow script holds up no other tick.
"""

import os
import time
from dataclasses import dataclass, field
from typing import Optional

from ... import limits
from ...condor.ad import is_name, literal
from ...condor.job import Job
from ...linux.proc import Proc
from ...settings.common import SCRIPT, SCRIPT_INTERVAL
from ...settings.setting import Options
from ...storage.codec import parse_json, restore, to_json
from ...storage.folder import StateFolder
from ..container import is_known_container

_NAME = "probe.json"
_FORMAT = 1


@dataclass(eq=False, repr=False)
class ScriptReport:
    """The values are ClassAd text by name, and `undefined` for those that it has ceased to give."""

    format: int = _FORMAT
    run: str = ""
    started: Optional[float] = None  # on the monotonic clock
    values: dict[str, str] = field(default_factory=dict)
    problem: str = ""


def _refusal(job: Job, options: Options) -> str:
    if job.route == "run":
        return ""  # inside the job, it can do nothing that the job cannot
    if not options.site.allow_probe:
        return "this site does not allow it (AllowProbe)"
    return "the hook runs none for a container job" if is_known_container(Proc(), job) else ""


def read_script_report(job: Job, options: Options, folder: StateFolder) -> ScriptReport:
    if why := _refusal(job, options):
        return ScriptReport(problem=f"{SCRIPT.name} is not run: {why}")
    try:
        data = folder.read(_NAME, 4 * limits.PROBE_OUTPUT_BYTES)
        report = restore(ScriptReport, parse_json(data)) if data else ScriptReport()
        for name, text in report.values.items():
            literal(text if is_name(name) else "")
    except (OSError, ValueError):
        return ScriptReport()
    sound = report.format == _FORMAT and report.run == job.run and len(report.values) <= limits.PROBE_NAMES
    return report if sound else ScriptReport()


def run_script_if_due(job: Job, options: Options, folder: StateFolder) -> None:
    if _refusal(job, options) or job.suspended or job.exited or job.node:
        return
    report = read_script_report(job, options, folder)
    now = time.monotonic()
    if report.started is not None and 0 <= now - report.started < options[SCRIPT_INTERVAL]:
        return
    lock = folder.lock("probe-turn.lock")
    if lock is None:
        return
    try:
        from .running import run_script

        report.run, report.started = job.run, now
        folder.write(_NAME, to_json(report))
        values, report.problem = run_script(job, options[SCRIPT], folder)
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
