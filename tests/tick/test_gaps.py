"""Nobody saw what a job did in a gap between ticks, so a gap counts for little."""

import os
import signal

import pytest

from tests.rules.simulation import Simulation, settings_for


@pytest.mark.parametrize("rule", ["stall", "idle", "cpu", "file", "syscall", "progress"])
@pytest.mark.parametrize(("interval", "timeout", "gap"), [(3, 40, 46), (20, 120, 130), (300, 3600, 86400)])
def test_gap_holds_no_job_and_the_clock_goes_on_after_it(rule, interval, timeout, gap):
    simulation = Simulation(**settings_for(rule, timeout))
    for _ in range(4):
        simulation.tick(interval, alive=True)
    assert simulation.tick(gap) == simulation.tick(interval) == simulation.tick(interval) == []
    quiet = max(10, 2 * interval) + 2 * interval
    while not simulation.tick(interval):
        quiet += interval
        assert quiet < timeout + interval
    assert quiet + interval >= timeout


def test_gap_in_the_first_interval_is_known_by_the_routes_own():
    simulation = Simulation(StallTimeout=100)
    simulation.job.interval = 5
    assert [simulation.tick(seconds) for seconds in (500, 5, 5)] == [[], [], []]


def test_longer_interval_soon_counts_in_full():
    simulation = Simulation(StallTimeout=3600)
    for _ in range(20):
        simulation.tick(5, alive=True)
    assert [simulation.tick(300) for _ in range(16)].index(["stall"]) == 14


def test_job_that_was_suspended_unseen_is_not_held(job):
    watcher = job.start("while sleep 1; do echo step $((i += 1)); done").watch(StallTimeout=20)
    watcher.states_for(1.5)
    os.killpg(job.pid, signal.SIGSTOP)  # no tick is told of it
    watcher.tick()
    watcher.tick_after(21)
    assert watcher["State"] == "ok"
