"""`idle` and `WatchdogTimeout` at users' scale."""

import pytest

from condor_watchdog.probes.logs.new_output import NewOutput, NewOutputProbe
from condor_watchdog.probes.network.flows import ShortTraffic
from condor_watchdog.probes.network.probe import ShortTrafficProbe
from condor_watchdog.probes.storage import StorageProbe, StorageWaits
from tests.rules.simulation import HOUR, Simulation

HEARTBEAT = NewOutput(appended=80, repeats_in="log")


def ticks(job, count, interval=300, writing=HEARTBEAT, **levels):
    job.readings[NewOutputProbe] = writing
    return [job.tick(interval, **levels) for _ in range(count)]


@pytest.mark.parametrize("interval", [60, 300])
def test_fires_within_a_tick_of_its_timeout_and_never_before(interval):
    job = Simulation(IdleTimeout=HOUR)
    ticks(job, 3, interval, NewOutput(is_new=True))
    assert ticks(job, 2 * HOUR // interval, interval).index(["idle"]) == HOUR // interval


def test_one_new_line_in_each_window_is_enough_and_the_state_does_not_grow():
    job, sizes = Simulation(IdleTimeout=HOUR), []
    for _ in range(24 * 7):
        assert not any(ticks(job, 11) + ticks(job, 1, writing=NewOutput(is_new=True)))
        sizes.append(job.store())
    assert max(sizes) <= 1.05 * sizes[10]  # by then the journal is full


@pytest.mark.parametrize("interval", [1, 300])
@pytest.mark.parametrize(
    ("level", "is_idle"),
    [({"cores": 0.08}, True), ({"cores": 0.12}, False), ({"rate": 90_000}, True), ({"rate": 110_000}, False)],
)
def test_thresholds_are_rates_at_both_scales(interval, level, is_idle):
    assert ticks(Simulation(IdleTimeout=12 * interval), 30, interval, **level)[-1] == ["idle"] * is_idle


def test_one_tick_of_work_in_each_window_is_enough():
    job = Simulation(IdleTimeout=HOUR)
    assert not any(any(ticks(job, 11) + ticks(job, 1, cores=0.15)) for _ in range(10))


def test_a_monitors_short_bursts_are_no_work_with_short_ticks():
    job = Simulation(IdleTimeout=30)
    assert any(any(ticks(job, 1, 1, cores=0.2) + ticks(job, 4, 1)) for _ in range(10))


def test_a_job_that_falls_silent_is_stalled_and_not_idle():
    job = Simulation(Timeout=HOUR)
    ticks(job, 5, writing=NewOutput(), cores=1)
    ticks(job, 1, writing=NewOutput(), cores=0.07)
    ticks(job, 14, writing=NewOutput())
    assert job.results["Rule"] == "stall"


@pytest.mark.parametrize(("share", "is_stuck"), [(0.9, False), (0.2, True)])
def test_time_in_requests_that_a_mount_answers(share, is_stuck):
    job = Simulation(Timeout=HOUR)
    job.readings[StorageProbe] = StorageWaits(share)
    assert ticks(job, 30, cores=0.001)[-1] == ["stall", "idle"] * is_stuck


def test_storage_that_answers_for_10_minutes_in_every_40_is_life_too():
    job = Simulation(Timeout=HOUR)
    for tick in range(400):
        job.readings[StorageProbe] = StorageWaits(0.9 * (tick % 40 < 10))
        assert ticks(job, 1, 60, NewOutput()) == [[]]


@pytest.mark.parametrize(("wakes", "is_stuck"), [(2, False), (0.1, True)])
def test_a_request_with_no_proof_of_an_answer_counts_by_its_wakes(wakes, is_stuck):
    job = Simulation(IdleTimeout=HOUR)
    job.readings[StorageProbe] = StorageWaits(0, 0.9, wakes)
    assert ticks(job, 30)[-1] == ["idle"] * is_stuck


@pytest.mark.parametrize(("rate", "firing"), [(50, ["stall", "idle"]), (3000, ["idle"]), (20_000, [])])
def test_short_connections_that_the_watch_finds(rate, firing):
    job = Simulation(Timeout=HOUR)
    job.readings[ShortTrafficProbe] = ShortTraffic(60, rate=rate)
    assert ticks(job, 14, cores=0.001)[-1] == firing


def test_under_all_the_three_count_as_one():
    job = Simulation(Timeout=HOUR, Files="out", FileTimeout=2 * HOUR, Require="all")
    assert [(ticks(job, 12, rate=500), job.results["State"])[1] for _ in range(3)] == ["ok", "stuck", "stuck"]
    assert job.results["Reason"].startswith("No sign of out for 2h (timeout 2h); no work for 2h")
