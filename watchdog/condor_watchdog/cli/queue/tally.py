"""Counts the watched jobs for `summary`, and finds a timeout that would have held none that ended well."""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass, field

from ...condor.job import RESULT_PREFIX
from ...settings import values
from ...tick.hangs import parse_hangs
from . import records
from .earlier_releases import cause_in_reason
from .records import Record, number, text
from .schedd import DATES

_RESULTS = (
    "State", "Stuck", "Current", "Rule", "Reason", "Where", "Problem", "Episodes", "Recoveries", "StuckSince",
    "LongestQuiet", "Cause", "Hangs", "WaitsFor",
)  # fmt: skip
_FULL_NAMES = [RESULT_PREFIX + name for name in _RESULTS]
STATE, _, _, _RULE, _REASON, _WHERE, _PROBLEM, _EPISODES, _RECOVERIES, _SINCE, _QUIET, _CAUSE, _HANGS, _WAITS_FOR = (
    _FULL_NAMES
)
ATTRIBUTES = [
    "ClusterId", "ProcId", "JobStatus", "Owner", "RemoteHost", "LastRemoteHost", "ExitCode", "ExitBySignal",
    "JobCurrentStartDate", "LastRemoteWallClockTime", "RequestCpus", "CpusProvisioned", "RequestGpus",
    "GPUsProvisioned", "MinHosts", "LastHoldReason", "LastHoldReasonCode", "LastHoldReasonSubCode", "ServerTime",
    "Watchdog", *DATES, *_FULL_NAMES,
]  # fmt: skip
_ON_A_MACHINE = (records.RUNNING, records.TRANSFERRING, records.SUSPENDED)
_MOST_KEYS = 10_000
_PID = re.compile(r"(?<=\bpid )\d+|(?<=\bprocess )\d+|(?<=/dir_)\d+")
_TIME_IN_REASON = re.compile(r" for (\S+) \(timeout ")
FEWEST_JOBS = 20
_MINUTE, _HOUR = 60, 3600
_STEPS = (10 * _MINUTE, 30 * _MINUTE, _HOUR, 2 * _HOUR, 4 * _HOUR, 8 * _HOUR, 24 * _HOUR)
_MARGIN = 2  # LongestQuiet can lag by a quarter, and next month's jobs are not this month's
_UNSEEN = 10 * _MINUTE  # of a wait: a tick goes by before its clock starts, and one between the last and the exit
_FEWEST_HUNG_JOBS, _TIMES_THE_OTHERS = 3, 5  # for a machine to stand out
_JOBS_PER_OUTLIER = 1000  # in a large pool some job has always waited for a week


@dataclass
class Tally:
    """The counts of `summary`, each of which is of jobs."""

    now: float
    watched: int = 0
    opted_out: int = 0
    stuck_now: int = 0  # and still on their slots
    stuck: int = 0  # in any run that the ad still tells of
    recovered: int = 0
    exited_well: int = 0  # after a verdict, with no tick to see it recover
    core_hours: float = 0  # without the false holds, which would have saved nothing
    gpu_hours: float = 0
    causes: Counter[str] = field(default_factory=Counter)
    places: Counter[str] = field(default_factory=Counter)
    waits_for: Counter[str] = field(default_factory=Counter)
    owners: Counter[str] = field(default_factory=Counter)
    machines: Counter[str] = field(default_factory=Counter)  # of hangs, each where it happened
    hung_on: Counter[str] = field(default_factory=Counter)
    ran_on: Counter[str] = field(default_factory=Counter)
    problems: Counter[str] = field(default_factory=Counter)
    quiet_spells: Counter[int] = field(default_factory=Counter)  # the longest of each job that ended well, in seconds

    def add(self, record: Record) -> None:
        self.opted_out += str(record.get("Watchdog")).lower() in ("false", "0")
        if record.get(STATE) is None:
            return
        self.watched += 1
        hangs = parse_hangs(record[_HANGS]) if text(record, _HANGS) else []
        for machine in {records.host_of(record), *(hang.machine for hang in hangs)}:
            _count(self.ran_on, machine)
        if problem := text(record, _PROBLEM):
            _count(self.problems, _PID.sub("N", problem))
        is_last_run = records.is_of_last_run(record)
        ended_well = is_last_run and records.ended_well(record)
        stands = record[STATE] == "stuck"
        stood = _seconds_stood(record, is_last_run, self.now) if stands else 0
        # Release 1.0 did not time quiet spells, and to count its jobs as never quiet would shorten the suggestion.
        if ended_well and (stands or record.get(_EPISODES) is not None):
            self.quiet_spells[int(max(number(record, _QUIET), stood))] += 1
        in_this_run = stands or number(record, _EPISODES)
        if not (in_this_run or hangs or records.was_held_for_verdict(record, "Last")):
            return
        self.stuck += 1
        self.stuck_now += stands and is_last_run and record.get("JobStatus") == records.RUNNING
        if number(record, _RECOVERIES):
            self.recovered += 1
        elif in_this_run and ended_well:
            self.exited_well += 1
        else:
            hours = stood / 3600 * (number(record, "MinHosts") or 1)
            self.core_hours += hours * (number(record, "CpusProvisioned") or number(record, "RequestCpus") or 1)
            self.gpu_hours += hours * (number(record, "GPUsProvisioned") or number(record, "RequestGpus"))
        _count(self.waits_for, text(record, _WAITS_FOR))
        _count(self.owners, text(record, "Owner"))
        if hangs:
            cause, place, machines = hangs[-1].cause, hangs[-1].where, [hang.machine for hang in hangs]
        else:
            cause, place = _cause_without_hangs(record, stands, bool(in_this_run)), text(record, _WHERE)
            machines = [records.host_of(record)] if in_this_run and is_last_run else []  # else it is a later run's
        _count(self.causes, cause)
        _count(self.places, place)
        for machine in machines:
            _count(self.machines, machine)
        for machine in set(machines):
            _count(self.hung_on, machine)

    def machines_by_rate(self) -> list[str]:
        hangs = self.machines
        return sorted(self.ran_on, key=lambda name: (-hangs[name] / self.ran_on[name], -hangs[name], name))

    def outliers(self) -> list[str]:
        """Returns the machines on which far more of the jobs hang than on the others. One job proves nothing."""
        hung, ran = sum(self.hung_on.values()), sum(self.ran_on.values())
        return [
            name
            for name in self.machines_by_rate()
            if self.hung_on[name] >= _FEWEST_HUNG_JOBS
            and ran > self.ran_on[name]
            and self.hung_on[name] / self.ran_on[name]
            >= _TIMES_THE_OTHERS * (hung - self.hung_on[name]) / (ran - self.ran_on[name])
        ]


def _cause_without_hangs(record: Record, stands: bool, in_this_run: bool) -> str:
    """Returns the cause in a record of an earlier release, where a recovery takes the reason with it."""
    if stands:
        return text(record, _CAUSE) or cause_in_reason(_PID.sub("1", text(record, _REASON)), text(record, _RULE))
    return "" if in_this_run else cause_in_reason(_PID.sub("1", text(record, "LastHoldReason")), "")


def _count(counter: Counter[str], key: str) -> None:
    if key:
        counter[key] += 1
    if len(counter) > _MOST_KEYS:
        for rare, _ in counter.most_common()[_MOST_KEYS // 2 :]:
            del counter[rare]


def _seconds_stood(record: Record, is_last_run: bool, now: float) -> float:
    """Returns the time from the last sign of life to the end of the run. A job takes no slot while it is held."""
    if is_last_run and (since := number(record, _SINCE)):
        if record.get("JobStatus") in _ON_A_MACHINE:
            return max(0, (number(record, "ServerTime") or now) - since)
        run_time = number(record, "LastRemoteWallClockTime")
        ends = [number(record, name) for name in DATES] + [number(record, "JobCurrentStartDate") + run_time]
        if later := [end for end in ends if end > since]:
            return min(later) - since
    # Release 1.0, or a run whose end is not known: at least as long as the reason says.
    said = _TIME_IN_REASON.search(text(record, _REASON))
    try:
        return values.duration(said[1]) if said else 0
    except ValueError:
        return 0


def suggest_timeout(spells: Counter[int]) -> int | None:
    """Returns a timeout in seconds, from the longest quiet spell of each job."""
    jobs = sum(spells.values())
    if jobs < FEWEST_JOBS:
        return None
    outliers = jobs // _JOBS_PER_OUTLIER
    for longest in sorted(spells, reverse=True):
        outliers -= spells[longest]
        if outliers < 0:
            break
    needed = longest and max(_MARGIN * longest, longest + _UNSEEN)
    return next((step for step in _STEPS if step >= needed), math.ceil(needed / _STEPS[-1]) * _STEPS[-1])


def would_hold(spells: Counter[int]) -> dict[int, int]:
    """Returns how many jobs each timeout would have held."""
    timeouts = sorted({*_STEPS, suggest_timeout(spells) or _STEPS[0]})
    return {timeout: sum(jobs for quiet, jobs in spells.items() if quiet >= timeout) for timeout in timeouts}
