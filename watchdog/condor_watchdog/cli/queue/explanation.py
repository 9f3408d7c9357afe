"""One job as `why` shows it: what has become of it, what to do next, and then the evidence."""

from __future__ import annotations

import re
import time
from itertools import count, dropwhile

from ...condor.policy import SITE_ACTION
from ...diagnosis import evidence
from ...settings.common import ACTION, ONE_TIMEOUT
from ...text import duration, listing
from .advice import next_steps
from .job_files import JobFile
from .jobs import QueuedJob
from .records import number, was_held_for_verdict, without_pointer
from .screen import Line
from .status import times

_MEASUREMENTS = {
    "RecentCpu": "CPU cores", "RecentGpu": "GPUs busy", "Syscall": "Call", "Progress": "Progress",
    "LogMatch": "Log match",
}  # fmt: skip
_TOLD_ABOVE = ("Reason: ", "Where:  ", "Rule:   ", "Host:   ")
_ALWAYS = ("Reason", "Where", "Waits for", "Hold reason", "Problem", "Site timeout", "Site action")
_BEFORE_THE_LOG = ("Again", "Last work", "So far")
_LOG_RANK, _FACTS_RANK, _TREE_RANK = 100, 1000, 2000
# What differs from run to run of one hang: times, pids, addresses, inodes, ports and the sandbox.
_ACCIDENTS = re.compile(r"0x[0-9a-f]+|\b(\d+(\.\d+)?[dhms])+\b|\d+")


def headline(job: QueuedJob) -> str:
    start, state = f"Job {job.name} is {job.status}", job.results["State"]
    if not job.is_watched:
        is_known = job.record.get("Watchdog") is False or (job.is_sites_choice is False and not job.brings_watchdog)
        return start + (", and is not watched." if is_known else ". It has no watchdog setting, and no report.")
    if job.left_for_verdict:
        return f"{start}: the watchdog found it stuck."
    if countdown := job.countdown():
        return f"{start}: {countdown}, at {_date(job.results['DueAt'])}."
    start += ", but not by the watchdog" if job.is_held_otherwise else ""
    if job.is_latest_run:
        return f"{start}. The watchdog's {'verdict is' if job.status == 'running' else 'last verdict was'}: {state}."
    if job.silent_universe:
        return f"{start}, and is not watched: a {job.silent_universe} universe job cannot publish results."
    if job.lacks_hook:
        start += f" on {job.host}, which has no watchdog hook or sweep"
    elif job.is_sites_choice and not job.has_setting and job.status in ("idle", "running"):
        start += ", and the site watches it"
    if state:
        silence = "Its last run ended with no report. " if job.status == "completed" else ""
        return f"{start}. {silence}What follows is from an earlier run, which was {state}."
    return f"{start}. " + ("It ended with no report." if job.status in ("completed", "removed") else "No report yet.")


def explain(job: QueuedJob, earlier_tries: list[QueuedJob], post_mortem: JobFile, more_steps: list[str]) -> list[Line]:
    lines = [Line("What to do next:", style="bold", wraps=False)]
    lines += [Line(step, "  - ") for step in [*next_steps(job, post_mortem), *more_steps]]
    early, late = count(1), count(_FACTS_RANK)
    for label, value in _facts(job, earlier_tries):
        rank = 0 if label in _ALWAYS else next(early if label in _BEFORE_THE_LOG else late)
        lines.append(Line(value, f"{label and label + ':':15}", rank, "bold"))
    tree, log = evidence.split(str(job.results["Evidence"] or ""))
    lines += _section("Last log lines:", log, list(range(_LOG_RANK + len(log), _LOG_RANK, -1)))
    tree = [] if post_mortem.lines else evidence.indent(tree)
    return lines + _section("Processes (name, pid, state, call):", tree, [_TREE_RANK + at for at in range(len(tree))])


def post_mortem_lines(post_mortem: JobFile) -> list[Line]:
    lines = list(dropwhile(lambda line: not line, (it for it in post_mortem.lines if not it.startswith(_TOLD_ABOVE))))
    return [Line()] * bool(lines) + _section(f"The post-mortem, {post_mortem.path}:", lines, [0] * len(lines))


def _section(title: str, lines: list[str], ranks: list[int]) -> list[Line]:
    body = [Line(line, "  ", rank, wraps=False) for line, rank in zip(lines, ranks)]
    return [Line(title, rank=min(ranks), style="bold", wraps=False), *body] if body else []


def _facts(job: QueuedJob, earlier_tries: list[QueuedJob]) -> list[tuple[str, str]]:
    results, reason = job.results, job.reason or None
    episodes, quiet = number(results, "Episodes"), number(results, "LongestQuiet")
    recovered = f"went on by itself {times(often)}" if (often := number(results, "Recoveries")) else ""
    facts = {
        "Hold reason": job.hold_reason if job.hold_reason not in (reason, "") else None,
        "Reason": reason,
        "Where": results["Where"],
        "Waits for": results["WaitsFor"],
        "Problem": results["Problem"],
        **({} if job.left_for_verdict else _by_the_site(job)),
        "Again": repeat_in_words(job, earlier_tries) or None,
        "Last work": results["LastWork"],
        "So far": f"found stuck {times(episodes)}, and {recovered}" if recovered else None,
    }
    hangs = [
        f"{_date(hang.time)} on {hang.machine}: {hang.cause}" + (f", at {hang.where}" if hang.where else "")
        for hang in (job.hangs[:-1] if job.is_stuck else job.hangs)
    ]
    details = {
        "Machine": job.host if job.host and job.is_latest_run else None,
        "Rule": results["Rule"] and f"{results['Rule']} (code {results['Code']})",
        "Stuck since": _date(results["StuckSince"]) if reason else None,
        "Longest wait": duration(round(quiet)) if quiet and not job.is_stuck else None,
        "DAG node": job.node or None,
        **{label: results[name] for name, label in _MEASUREMENTS.items()},
        "File changed": _date(results["FileMtime"]),
    }
    every = [*facts.items(), *(("" if at else "Earlier hangs", it) for at, it in enumerate(hangs)), *details.items()]
    return [
        (label, str(value))
        for label, value in every
        if value is not None and not (label == "Call" and str(value) in str(reason))
    ]


def _by_the_site(job: QueuedJob) -> dict[str, str | None]:
    """Returns the site's defaults that the job has not replaced."""
    timeouts = sorted({each.timeout for each in job.machines if each.has_watchdog} - {""})
    by_machine = ", by the machine" * (len(timeouts) > 1)
    action = job.text(SITE_ACTION) or ("report" if job.is_sites_choice and not job.has_setting else "")
    has_timeout = job.record.get(ONE_TIMEOUT.name) is not None
    return {
        "Site timeout": listing(timeouts) + by_machine if timeouts and not has_timeout else None,
        "Site action": action if action and not job.text(ACTION.name) else None,
    }


def _date(epoch: object) -> str | None:
    return time.ctime(epoch) if isinstance(epoch, (int, float)) and 0 <= epoch < 2**37 else None


def repeat_in_words(job: QueuedJob, earlier_tries: list[QueuedJob]) -> str:
    """Returns whether the try before hung alike. The schedd keeps its reason, which has its `Where`."""
    reason, where = str(job.results["Reason"] or ""), str(job.results.get("Where") or "")
    earlier = str(earlier_tries[-1].results["Reason"] or "") if earlier_tries else _earlier_reason(job)
    if not (job.is_stuck and reason and earlier):
        return ""
    if where and re.search(rf"(?<![\w.-]){re.escape(where)}(?!\w)", earlier):
        return f"The try before hung in the same place, {where}, so look for the cause before another."
    if not where and _ACCIDENTS.sub("", reason) == _ACCIDENTS.sub("", earlier):
        return "The try before hung in the same way, so look for the cause before another."
    return f"The try before hung too, but otherwise: {earlier}"


def _earlier_reason(job: QueuedJob) -> str:
    if number(job.record, "NumJobMatches") < 2 or not was_held_for_verdict(job.record, "Last"):
        return ""
    reason = without_pointer(job.text("LastHoldReason"))
    # Removing a held job makes its own hold the last one.
    return "" if job.status == "removed" and reason == job.results["Reason"] else reason
