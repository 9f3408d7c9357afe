"""The result attributes, and the measurements behind them that last from tick to tick."""

from __future__ import annotations

import re

from .clock import Window
from .condor.ad import literal
from .records import Record
from .samples import TICKS_PER_SECOND
from .settings import CODES
from .text import shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .condor.job import Job
    from .rules.base import Observation
    from .settings import Settings
    from .verdict import Verdict

# In the order of publication: a policy must find the reason before the verdict, and every value before its guard.
NAMES = (
    "Rule", "Code", "Reason", "Evidence", "Problem", "FileMtime", "RecentCpu", "LogMatch", "Progress", "Syscall",
    "State", "Stuck", "Current",
)  # fmt: skip
RUNNING = "running"
_DEAD_BAND_CORES = 0.025
_DEAD_BAND_SHARE = 0.1
_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"


class Measurements(Record):
    file_mtime: int | None = None
    recent_cpu: float | None = None
    cpu_window: Window = Window()
    log_match: str | None = None
    progress: str | None = None
    syscall: str | None = None

    def update(self, settings: Settings, seen: Observation) -> None:
        self.file_mtime = seen.files.newest_mtime
        if seen.logs.match is not None:
            self.log_match = seen.logs.match
        if seen.logs.progress_value is not None:
            self.progress = seen.logs.progress_value
        if seen.processes_unseen or (seen.activity and seen.activity.cpu_hidden):
            self.recent_cpu = None  # a part's figure would make a policy hold a busy job
            self.cpu_window.clear()
        elif seen.activity and seen.interval.running:
            self._update_cpu(seen.interval.seconds, seen.activity.cpu, settings.cpu_timeout)

    def _update_cpu(self, seconds: float, used: float, timeout: float) -> None:
        if timeout:
            self.cpu_window.add(seconds, used, timeout)
            seconds, used = sum(self.cpu_window.seconds), sum(self.cpu_window.amounts)
        cores, last = used / seconds, self.recent_cpu
        rounding = 2 / TICKS_PER_SECOND / seconds
        if last is None or abs(cores - last) > max(_DEAD_BAND_CORES, _DEAD_BAND_SHARE * last + rounding):
            self.recent_cpu = round(cores, 2)


def progress_value(text: str | None) -> object:
    """A number where ClassAds can hold it, else the text."""
    number = (text or "").strip()
    if len(number) > 100 or not re.fullmatch(_NUMBER, number):
        return text
    if number.lstrip("+-").isdigit():
        return int(number) if abs(int(number)) < 2**63 else text
    return float(number) if abs(float(number)) < float("inf") else text


def assemble(
    job: Job,
    state: str,
    verdict: Verdict | None,
    measured: Measurements,
    problems: list[str],
    probe_values: dict[str, str],
) -> dict[str, object]:
    """Every result by its short name; None is undefined. The probe's values come as ClassAd text."""
    problems = list(dict.fromkeys(problems))
    each_problem = max(200, 950 // max(1, len(problems)))
    probed: dict[str, object] = {name: None for name in job.earlier_results if name.lower().startswith("probe")}
    for name, text in probe_values.items():
        probed = {other: value for other, value in probed.items() if other.lower() != f"probe{name.lower()}"}
        probed["Probe" + name] = literal(text)
    return {
        "Rule": verdict and verdict.rule,
        "Code": verdict and CODES[verdict.rule],
        "Reason": verdict and verdict.reason,
        "Evidence": verdict and verdict.evidence,
        "Problem": "; ".join(shorten(problem, each_problem) for problem in problems) or None,
        "FileMtime": measured.file_mtime,
        "RecentCpu": measured.recent_cpu,
        "LogMatch": measured.log_match,
        "Progress": progress_value(measured.progress),
        "Syscall": measured.syscall,
        **probed,
        "State": state,
        "Stuck": job.current() if verdict else False,
        "Current": job.current(),
    }
