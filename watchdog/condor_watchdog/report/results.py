"""The result attributes."""

import re
from dataclasses import dataclass
from typing import Optional

from ..condor.ad import literal
from ..condor.job import Job
from ..text import shorten
from .measurements import Measurements

Results = dict[str, object]  # by short name; None is undefined

# In the order of publication: a policy must find the reason before the verdict, and every value before its guard.
NAMES = (
    "Rule", "Code", "Reason", "Where", "Evidence", "Problem", "FileMtime", "RecentCpu", "LogMatch", "Progress",
    "Syscall", "RecentGpu", "Episodes", "Recoveries", "StuckSince", "LongestQuiet", "State", "Stuck", "Current",
)  # fmt: skip
_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"


@dataclass(eq=False, repr=False)
class Verdict:
    """Why the job is stuck. It stays as it is while its rule keeps firing."""

    rule: str
    code: int
    reason: str
    evidence: str = ""
    where: str = ""
    problem: str = ""  # why its post-mortem did not go out


def progress_value(text: Optional[str]) -> object:
    """A number where ClassAds can hold it, else the text."""
    number = (text or "").strip()
    if not 0 < len(number) <= 100 or not re.fullmatch(_NUMBER, number):
        return text
    if number.lstrip("+-").isdigit():
        return int(number) if abs(int(number)) < 2**63 else text
    return float(number) if abs(float(number)) < float("inf") else text


def assemble(
    job: Job,
    state: str,
    verdict: Optional[Verdict],
    measured: Measurements,
    problems: list[str],
    script_values: dict[str, str],
) -> Results:
    """The values of the user's script come as ClassAd text."""
    problems = list(dict.fromkeys([verdict.problem, *problems] if verdict and verdict.problem else problems))
    each_problem = max(200, 950 // max(1, len(problems)))
    probed: dict[str, object] = {name: None for name in job.earlier_results if name.lower().startswith("probe")}
    for name, text in script_values.items():
        probed = {other: value for other, value in probed.items() if other.lower() != f"probe{name.lower()}"}
        probed["Probe" + name] = literal(text)
    return {
        "Rule": verdict and verdict.rule,
        "Code": verdict and verdict.code,
        "Reason": verdict and verdict.reason,
        "Where": (verdict and verdict.where) or None,
        "Evidence": verdict and verdict.evidence,
        "Problem": "; ".join(shorten(problem, each_problem) for problem in problems) or None,
        "FileMtime": measured.file_mtime,
        "RecentCpu": measured.recent_cpu,
        "LogMatch": measured.log_match,
        "Progress": progress_value(measured.progress),
        "Syscall": measured.syscall,
        "RecentGpu": measured.recent_gpu,
        "Episodes": measured.record.episodes,
        "Recoveries": measured.record.recoveries,
        "StuckSince": measured.record.stuck_since,
        "LongestQuiet": measured.record.published_quiet,
        **probed,
        "State": state,
        "Stuck": job.current() if verdict else False,
        "Current": job.current(),
    }
