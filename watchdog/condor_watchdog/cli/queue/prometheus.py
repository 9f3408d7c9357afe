"""The counts of `summary` in Prometheus's text format. No label comes from a job unchecked, so the series stay few."""

from __future__ import annotations

from collections import Counter

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from ...cause import Cause
from ...text import clean
from .tally import Tally

_MOST_MACHINES = 20


def format_metrics(counts: Tally, unanswered: int, is_cut_short: bool) -> str:
    """Returns gauges, since each is of a period that moves on."""
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, namespace="htcondor_watchdog", registry=registry)

    for name, meaning, value in (
        ("watched_jobs", "Watched jobs in the period.", counts.watched),
        ("opted_out_jobs", "Jobs with Watchdog = false.", counts.opted_out),
        ("stuck_jobs", "Jobs that were found stuck in the period.", counts.stuck),
        ("running_stuck_jobs", "Jobs that are stuck now and still have their slot.", counts.stuck_now),
        ("recovered_jobs", "Jobs that were found stuck and went on by themselves.", counts.recovered),
        ("exited_well_jobs", "Other jobs that were found stuck and then exited well.", counts.exited_well),
        ("stuck_core_seconds", "Core time for which stuck jobs stood.", counts.core_hours * 3600),
        ("stuck_gpu_seconds", "GPU time for which stuck jobs stood.", counts.gpu_hours * 3600),
        ("unanswered_schedds", "Schedds that did not answer.", unanswered),
        ("history_cut_short", "1 if a schedd did not search all of the period.", is_cut_short),
    ):
        gauge(name, meaning).set(value)
    causes = Counter(dict.fromkeys([*(cause.value for cause in Cause), "other"], 0))
    for cause, count in counts.causes.items():
        causes[cause if cause in causes else "other"] += count
    by_cause = gauge("stuck_jobs_by_cause", "Stuck jobs by the cause of their last hang.", "cause")
    for cause, count in causes.items():
        by_cause.labels(cause).set(count)
    hangs = gauge("machine_hangs", "Hangs on each of the machines with the highest rates.", "machine")
    watched = gauge("machine_watched_jobs", "Watched jobs that ran there.", "machine")
    stands_out = gauge("machine_stands_out", "1 if far more of its jobs hang than elsewhere.", "machine")
    outliers = counts.outliers()
    worst = dict.fromkeys([*outliers, *filter(counts.machines.get, counts.machines_by_rate())])
    for machine in list(worst)[:_MOST_MACHINES]:
        values = counts.machines[machine], counts.ran_on[machine], machine in outliers
        for metric, value in zip((hangs, watched, stands_out), values):
            metric.labels(clean(machine)).set(value)
    return generate_latest(registry).decode()
