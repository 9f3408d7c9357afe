"""Whether a retry hung as the try before it did."""

from __future__ import annotations

import re

from .jobs import QueuedJob
from .records import number, was_held_for_verdict

# What differs from run to run of one hang: times, pids, addresses, inodes, ports and the sandbox.
_ACCIDENTS = re.compile(r"0x[0-9a-f]+|\b(\d+(\.\d+)?[dhms])+\b|\d+")


def repeat_in_words(job: QueuedJob, earlier_tries: list[QueuedJob]) -> str:
    """The schedd keeps the reason of the hold before, and a reason has its run's `Where`."""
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
    reason = job.text("LastHoldReason")
    # Removing a held job makes its own hold the last one.
    return "" if job.status == "removed" and reason == job.results["Reason"] else reason
