"""The result attributes, and the measurements behind them, which last from tick to tick."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Optional

from ..condor.ad import literal
from ..condor.job import Job
from ..diagnosis.verdict import Verdict
from ..probes.base import Observations, Unavailable
from ..probes.files.probes import WatchedFileProbe
from ..probes.gpu import GpuProbe
from ..probes.logs.probe import LogProbe
from ..probes.processes.computing import ROUNDING_SECONDS
from ..probes.processes.probe import ProcessProbe
from ..rules import RULES
from ..rules.base import UNKNOWN, Finding, Window
from ..rules.sign_clock import SignClock
from ..settings.common import ONE_TIMEOUT
from ..settings.spec import Options, Role
from ..signs.journal import in_words
from ..text import shorten
from .hangs import Hang, format_hangs, parse_hangs

RUNNING = "running"
_DEAD_BAND = 0.025
_DEAD_BAND_SHARE = 0.1
_QUIET_GROWTH = 1.25
_LAST_WORK_SECONDS = 900  # between its changes while the job works
Results = dict[str, object]  # by short name; None is undefined

# In the order of publication: a policy must find the reason before the verdict, and every value before its guard.
NAMES = (
    "Rule", "Code", "Reason", "Cause", "Where", "WaitsFor", "Evidence", "SavedIn", "Problem", "FileMtime", "RecentCpu",
    "LogMatch", "Progress", "Syscall", "RecentGpu", "LastWork", "Episodes", "Recoveries", "StuckSince",
    "LongestQuiet", "Hangs", "QuietSince", "DueAt", "State", "Stuck", "Current",
)  # fmt: skip
_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"


@dataclass(eq=False, repr=False)
class RunRecord:
    """What a run remembers of its own verdicts."""

    episodes: int = 0
    recoveries: int = 0
    open_rules: list[str] = field(default_factory=list)  # of the episode that the job has not ended yet
    stuck_since: Optional[int] = None
    longest_quiet: float = 0
    published_quiet: Optional[int] = None
    hangs: list[Hang] = field(default_factory=list)
    warnings: int = 0
    is_warned: bool = False  # of the verdict that is due now
    saved_in: str = ""
    is_home_blocked: bool = False  # a file call was not answered, and another could block the shadow again
    dumped_episode: int = 0  # the one in which its JVMs were last asked for their threads

    def recover(self) -> None:
        self.recoveries, self.open_rules = self.recoveries + bool(self.open_rules), []

    def note_quiet(self, seconds: float) -> None:
        self.longest_quiet = max(self.longest_quiet, seconds)
        if round(self.longest_quiet) >= max(1, _QUIET_GROWTH * (self.published_quiet or 0)):
            self.published_quiet = round(self.longest_quiet)


@dataclass(eq=False, repr=False)
class Measurements:
    """The measurements as they were last published."""

    file_mtime: Optional[int] = None
    recent_cpu: Optional[float] = None
    cpu_window: Window = field(default_factory=Window)
    log_match: Optional[str] = None
    progress: Optional[str] = None
    syscall: Optional[str] = None
    recent_gpu: Optional[float] = None
    record: RunRecord = field(default_factory=RunRecord)
    quiet_since: Optional[int] = None
    due_at: Optional[int] = None
    last_work: Optional[str] = None
    last_work_changed: float = 0  # epoch time

    def update(self, options: Options, seen: Observations, clock: Optional[SignClock]) -> None:
        if clock and clock.last and (words := in_words(clock.last)) != self.last_work:
            is_recent = abs(seen.wall_time - self.last_work_changed) < _LAST_WORK_SECONDS
            if clock.seconds or not is_recent:
                self.last_work, self.last_work_changed = words, seen.wall_time
        files, logs, processes = seen.find(WatchedFileProbe), seen.find(LogProbe), seen.find(ProcessProbe)
        if files:
            self.file_mtime = files.newest_mtime
        if logs:
            self.log_match = self.log_match if logs.match is None else logs.match
            self.progress = self.progress if logs.progress_value is None else logs.progress_value
        gpus = seen.find(GpuProbe)
        self.recent_gpu = None if gpus is None or gpus.busy is None else _steadied(self.recent_gpu, gpus.busy)
        activity = processes.activity if processes else None
        # A part's figure would make a policy hold a busy job, and none should act while the output is sent home.
        if not (processes and processes.sample) or processes.unavailable or (activity and activity.cpu_hidden):
            self.recent_cpu = None
            self.cpu_window.clear()
        elif activity and seen.interval.running:
            self._update_cpu(seen.interval.seconds, activity.cpu, options.one_with_role(Role.CPU_AVERAGE))

    def _update_cpu(self, seconds: float, used: float, window: Optional[float]) -> None:
        if window:
            self.cpu_window.add(seconds, used, window)
            seconds, used = sum(self.cpu_window.seconds), sum(self.cpu_window.amounts)
        self.recent_cpu = _steadied(self.recent_cpu, used / seconds, rounding=ROUNDING_SECONDS / seconds)


def _steadied(last: Optional[float], value: float, rounding: float = 0) -> float:
    has_moved = last is None or abs(value - last) > max(_DEAD_BAND, _DEAD_BAND_SHARE * last + rounding)
    return round(value, 2) if has_moved or last is None else last


def progress_value(text: Optional[str]) -> object:
    """Returns a number where ClassAds can hold it, else the text."""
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
    """Returns all results. The values of the user's script come as ClassAd text."""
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
        "Cause": (verdict and verdict.cause) or None,
        "Where": (verdict and verdict.where) or None,
        "WaitsFor": (verdict and verdict.waits_for) or None,
        "Evidence": verdict and verdict.evidence,
        "SavedIn": measured.record.saved_in or None,
        "Problem": "; ".join(shorten(problem, each_problem) for problem in problems) or None,
        "FileMtime": measured.file_mtime,
        "RecentCpu": measured.recent_cpu,
        "LogMatch": measured.log_match,
        "Progress": progress_value(measured.progress),
        "Syscall": measured.syscall,
        "RecentGpu": measured.recent_gpu,
        "LastWork": measured.last_work,
        "Episodes": measured.record.episodes,
        "Recoveries": measured.record.recoveries,
        "StuckSince": measured.record.stuck_since,
        "LongestQuiet": measured.record.published_quiet,
        "Hangs": format_hangs([*parse_hangs(job.earlier_hangs), *measured.record.hangs]) or None,
        "QuietSince": measured.quiet_since,
        "DueAt": measured.due_at,
        **probed,
        "State": state,
        "Stuck": job.current() if verdict else False,
        "Current": job.current(),
    }


def describe_unavailable(findings: dict[str, Finding], gaps: list[Unavailable], options: Options) -> list[str]:
    """Returns a sentence for each cause: with the settings that it disables, or else with what it hides."""
    settings: dict[str, list[str]] = {}
    for rule, finding in findings.items():
        if finding.status == UNKNOWN:
            switch = RULES[rule].switch
            name = f"{ONE_TIMEOUT.name} ({rule})" if switch in options.implied else switch.name
            settings.setdefault(finding.text, []).append(name)
    return [
        *(f"{', '.join(names)} cannot be judged: {why}" for why, names in settings.items()),
        *(f"{gap.subject} went unseen: {gap.why}" for gap in gaps if gap.why not in settings),
    ]
