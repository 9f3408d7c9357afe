"""Which timeouts would have held jobs that ended well, and one that leaves a margin."""

from __future__ import annotations

import math
from collections import Counter

FEWEST_JOBS = 20
_MINUTE, _HOUR = 60, 3600
_STEPS = (10 * _MINUTE, 30 * _MINUTE, _HOUR, 2 * _HOUR, 4 * _HOUR, 8 * _HOUR, 24 * _HOUR)
_MARGIN = 2  # LongestQuiet can lag by a quarter, and next month's jobs are not this month's
_JOBS_PER_OUTLIER = 1000  # in a large pool some job has always waited for a week


def suggest(spells: Counter[int]) -> int | None:
    """Seconds, from the longest quiet spell of each job."""
    jobs = sum(spells.values())
    if jobs < FEWEST_JOBS:
        return None
    outliers = jobs // _JOBS_PER_OUTLIER
    for longest in sorted(spells, reverse=True):
        outliers -= spells[longest]
        if outliers < 0:
            break
    needed = _MARGIN * longest
    return next((step for step in _STEPS if step >= needed), math.ceil(needed / _STEPS[-1]) * _STEPS[-1])


def would_hold(spells: Counter[int]) -> dict[int, int]:
    """The number of jobs, by timeout."""
    timeouts = sorted({*_STEPS, suggest(spells) or _STEPS[0]})
    return {timeout: sum(jobs for spell, jobs in spells.items() if spell >= timeout) for timeout in timeouts}
