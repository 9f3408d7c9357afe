"""Which jobs the sweep may tick seldom, and that a planned interval counts whole."""

import pytest

from tests.rules.simulation import HOUR, Simulation


def swept(**settings):
    job = Simulation(**settings)
    job.job.interval, job.job.long_interval = 60, 300
    return job


def next_interval(job):
    return job.state.execution.timeline.long_interval or 60


@pytest.mark.parametrize(
    ("settings", "interval"),
    [
        ({"Timeout": HOUR}, 300),
        ({"StallTimeout": "30m", "Files": "out", "FileTimeout": HOUR}, 300),
        ({"Timeout": "29m"}, 60),
        ({"Timeout": HOUR, "CpuTimeout": "10m"}, 60),
        ({"Timeout": HOUR, "ErrorPattern": "FATAL"}, 60),
        ({"Timeout": HOUR, "Probe": "p", "ProbeInterval": "2m"}, 60),
    ],
)
def test_only_with_long_timeouts(settings, interval):
    job = swept(**settings)
    job.tick(60, alive=True)
    assert next_interval(job) == interval


@pytest.mark.parametrize("tick", [{}, {"cores": 0.07}, {"alive": True, "paused": True}, {"unavailable": "denied"}])
def test_the_first_tick_that_sees_no_work_brings_the_short_interval_back(tick):
    job = swept(Timeout=HOUR)
    job.tick(60, alive=True)
    job.tick(300, **tick)
    assert next_interval(job) == 60


def test_a_planned_interval_counts_whole_and_the_verdict_is_on_time():
    job = swept(Timeout=HOUR)
    for _ in range(20):
        job.tick(next_interval(job), alive=True)
    worked = job.now
    while not job.tick(next_interval(job)):
        assert job.results["DueAt"] in (None, 1_800_000_000 + worked + HOUR)
    assert job.now - worked == HOUR


def test_a_gap_after_a_planned_interval_still_counts_for_little():
    job = swept(Timeout=HOUR)
    job.tick(60, alive=True)
    assert job.tick(24 * HOUR) == [] and job.state.execution.quiet_seconds(job.options)["stall"] <= 420


def test_a_busy_job_gets_its_warning_by_another_rule_on_time():
    job = swept(Timeout=HOUR, Files="out", FileTimeout=HOUR)
    job.tick(60, alive=True)
    changed = job.now
    while not job.results["DueAt"]:
        job.tick(next_interval(job), cores=1, rate=200_000)
    assert job.now - changed == HOUR / 2
