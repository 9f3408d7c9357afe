"""Jobs as `status` and `why` show them."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from typing import Any

from ...condor.job import RESULT_PREFIX
from ...condor.policy import FATE_BY_ACTION, SITE_ACTION, names_in
from ...text import clean, rounded_duration
from ...tick.attributes import NAMES
from ...tick.hangs import Hang, parse_hangs
from ...tick.options import TABLE
from ...tick.publish import AT_ONCE
from . import records
from .earlier_releases import cause_in_reason
from .machines import Machine
from .records import Record, RecordReader
from .schedd import History, Schedd, cut_in_words

JobId = tuple[int, "int | None"]

HISTORY_JOBS = 10_000
_JOB_STATUS = {1: "idle", 2: "running", 3: "removed", 4: "completed", 5: "held", 6: "transferring", 7: "suspended"}
_WITHOUT_CHIRP = {7: "scheduler", 12: "local"}  # universes
_WITH_STARTER = (5, 10, 11, 13)  # universes
_SENT_AT_ONCE = (*AT_ONCE, "QuietSince", "DueAt")
_COMMAND = ["Cmd", "Args", "Arguments"]
# A job that only the site file watches, or whose one setting is misspelt, shows by its results.
_SIGNS = [RESULT_PREFIX + "State", *(setting.name for setting in TABLE)]
WATCHED = "Watchdog =!= false && ({})".format(" || ".join(f"{name} =!= undefined" for name in _SIGNS))
ATTRIBUTES = [
    "ClusterId", "ProcId", "JobStatus", "JobUniverse", "JobCurrentStartDate", "NumJobCompletions", "CurrentHosts",
    "Owner", "RemoteHost", "LastRemoteHost", "DAGNodeName", "DAGManJobId", "ExitCode", "ExitBySignal", "HoldReason",
    "HoldReasonCode", "HoldReasonSubCode", "ServerTime", SITE_ACTION, *_COMMAND, *_SIGNS[1:],
    *(RESULT_PREFIX + name for name in NAMES),
]  # fmt: skip
DETAILS = [
    "LastHoldReason", "LastHoldReasonCode", "LastHoldReasonSubCode", "NumJobMatches", "Iwd", "RemoveReason",
    "ShouldTransferFiles", "WhenToTransferOutput", "WantIOProxy", "WantFTOnCheckpoint", "TransferOutFinished",
    "JobMaterializeLimit", "JobMaterializeMaxIdle", "JobMaterializeNextProcId", "TotalSubmitProcs",
]  # fmt: skip


class QueuedJob:
    def __init__(self, record: Record) -> None:
        self.record = record
        self.id: tuple[int, int] = (record.get("ClusterId", 0), record.get("ProcId", 0))
        self.name = "{}.{}".format(*self.id)
        self.status = _JOB_STATUS.get(record.get("JobStatus", 0), "unknown")
        self.owner, self.node, self.host = self.text("Owner"), self.text("DAGNodeName"), clean(records.host_of(record))
        self.hold_reason = records.without_pointer(self.text("HoldReason")) if self.status == "held" else ""
        self.silent_universe = _WITHOUT_CHIRP.get(record.get("JobUniverse", 0), "")
        self.lacks_hook = False
        self.machines: list[Machine] = []  # the one that it runs on, or else all that have the watchdog
        self.is_sites_choice: bool | None = None  # a site file has it watched; None where that cannot be told
        self.schedd = ""  # only under -global
        self.results = _results(record)  # by short name; None is undefined
        is_last = records.is_of_last_run(record)
        self.held_by_watchdog = self.status == "held" and is_last and records.was_held_for_verdict(record)
        has_run = self.held_by_watchdog or bool(record.get(records.RESULTS_RUN) or record.get(records.VERDICT_RUN))
        self.is_latest_run = has_run and is_last and self.status != "idle"  # the results are of its present or last run

    def text(self, name: str) -> str:
        return clean(records.text(self.record, name))

    @property
    def is_stuck(self) -> bool:
        return self.held_by_watchdog or (self.is_latest_run and self.results["State"] == "stuck")

    @property
    def fate(self) -> str:
        """What the access point's file does at its verdict: "held", "removed" or nothing."""
        return FATE_BY_ACTION.get((self.text("WatchdogAction") or self.text(SITE_ACTION)).lower(), "")

    @property
    def reason(self) -> str:
        return str(self.results["Reason"] or (self.hold_reason if self.held_by_watchdog else ""))

    @property
    def cause(self) -> str:
        return str(self.results["Cause"] or cause_in_reason(self.reason, str(self.results["Rule"] or "")))

    @property
    def left_for_verdict(self) -> bool:
        """Whether it was held or removed for a verdict, also by a policy of its own."""
        said, was_held = self.text("RemoveReason"), records.was_held_for_verdict(self.record, "Last")
        is_ours = "Removed by the watchdog" in said or RESULT_PREFIX in said or was_held
        return self.held_by_watchdog or (self.status == "removed" and self.is_stuck and is_ours)

    @property
    def is_held_otherwise(self) -> bool:
        return self.status == "held" and not self.held_by_watchdog

    @property
    def still_to_make(self) -> int:
        """How many jobs of its cluster late materialization has not made yet."""
        made = records.number(self.record, "JobMaterializeNextProcId")
        return int(max(0, records.number(self.record, "TotalSubmitProcs") - made)) if made else 0

    @property
    def hangs(self) -> list[Hang]:
        return parse_hangs(self.text(RESULT_PREFIX + "Hangs"))

    def countdown(self) -> str:
        """Returns for how long a running job has been without work and when its verdict is due, or nothing."""
        since, due_at = (records.number(self.record, RESULT_PREFIX + name) for name in ("QuietSince", "DueAt"))
        is_of_this_run = due_at >= records.number(self.record, "JobCurrentStartDate")
        if self.status != "running" or self.is_stuck or not (since and is_of_this_run):
            return ""
        now = records.number(self.record, "ServerTime") or time.time()
        when = f"in {rounded_duration(due_at - now)}" if due_at > now else "now"
        return f"no work for {rounded_duration(now - since)}, to be {self.fate or 'found stuck'} {when}"

    @property
    def has_setting(self) -> bool:
        return any(self.record.get(setting.name) is not None for setting in TABLE)

    @property
    def is_watched(self) -> bool:
        has_sign = self.has_setting or self.results["State"] is not None or bool(self.is_sites_choice)
        return has_sign and self.record.get("Watchdog") is not False

    @property
    def is_dag(self) -> bool:
        return os.path.basename(self.text("Cmd")) == "condor_dagman"

    @property
    def brings_watchdog(self) -> bool:
        return any("condor_watchdog" in self.text(name) for name in _COMMAND)

    def urgency(self) -> tuple[bool, bool, tuple[int, int]]:
        has_problem = self.is_latest_run and self.results["Problem"]
        troubled = self.countdown() or self.lacks_hook or self.silent_universe or has_problem
        return not self.is_stuck, not troubled, self.id


def _results(record: Record) -> dict[str, Any]:
    values = {name: record.get(RESULT_PREFIX + name) for name in NAMES}
    if record.get(records.VERDICT_RUN, 0) > record.get(records.RESULTS_RUN, float("inf")):
        # With WantRemoteUpdates a verdict overtakes the other results, which are still the earlier run's.
        values = {name: value if name in _SENT_AT_ONCE else None for name, value in values.items()}
    return {name: clean(value) if isinstance(value, str) else value for name, value in values.items()}


def select(ids: Iterable[JobId]) -> str:
    terms = [f"ClusterId == {cluster}" + ("" if proc is None else f" && ProcId == {proc}") for cluster, proc in ids]
    return " || ".join(f"({term})" for term in terms) or "true"


def select_with_nodes(ids: list[JobId]) -> str:
    return " || ".join([select(ids), *(nodes_of(cluster) for cluster, proc in ids if not proc)])


def nodes_of(dag: int) -> str:
    """Returns a constraint for a DAG's nodes. The nodes of its sub-DAGs share its batch."""
    return f'(DAGManJobId =?= {dag} || (JobBatchId =?= "{dag}.0" && DAGManJobId =!= undefined))'


def name_of(job: JobId) -> str:
    return ".".join(str(part) for part in job if part is not None)


class Queue:
    """Each answer has the most urgent jobs first."""

    def __init__(self, schedd: Schedd, details: Iterable[str] = ()) -> None:
        self._schedd = schedd
        self._history = History(self._schedd)
        self._reader = RecordReader([*ATTRIBUTES, *details])

    def present(self, constraint: str, everyones: bool = True) -> list[QueuedJob]:
        """The schedd hears of a healthy job only every quarter of an hour, so its machine must tell who watches it."""
        machines = self._schedd.machines()
        anywhere = list({each for each in machines.values() if each.has_watchdog})
        asked_of_jobs = {name for each in anywhere for name in names_in(each.watches)}
        jobs = []
        for ad in self._schedd.queue(constraint, [*self._reader.attributes, *asked_of_jobs], everyones):
            jobs.append(job := QueuedJob(self._reader.from_ad(ad)))
            own = machines.get(job.host)
            job.machines = [own] if own else [] if job.status == "running" else anywhere
            if own and job.status == "running" and not (job.is_latest_run or job.silent_universe):
                job.lacks_hook = not (own.has_watchdog or job.brings_watchdog)
            choices = {each.chooses(ad) for each in job.machines}
            if job.record.get("JobUniverse") not in _WITH_STARTER:
                job.is_sites_choice = False
            elif True in choices or (None not in choices and (choices or (machines and job.status != "running"))):
                job.is_sites_choice = True in choices
        return sorted(jobs, key=QueuedJob.urgency)

    def watched(self, constraint: str, everyones: bool) -> list[QueuedJob]:
        has_site_file = any(each.watches not in (None, "false") for each in self._schedd.machines().values())
        found = self.present(f"({constraint}) && {'true' if has_site_file else WATCHED}", everyones)
        return [job for job in found if job.is_watched]

    def past(self, constraint: str, most: int = HISTORY_JOBS) -> list[QueuedJob]:
        return sorted(map(QueuedJob, self._history.records(constraint, self._reader, most)), key=QueuedJob.urgency)

    def doubt(self) -> str:
        """Returns why a job that `past` did not find may be in the history all the same."""
        limit = self._history.cut_at()
        return f"{cut_in_words(limit)}; ask on the access point itself, without -name" if limit else ""
