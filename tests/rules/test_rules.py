"""Properties of the rules under late, missed and bunched ticks."""

import random
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from condor_watchdog.linux.syscalls import TracedCall
from condor_watchdog.rules.loop import TRACED_CALLS, idle_cycle
from tests.rules.simulation import HOUR, Simulation, settings_for

TIMED = ("file", "cpu", "syscall", "stall", "progress", "done", "loop")
unavailable = st.lists(
    st.sampled_from([0.02, 1, 299.9, 300, 300, 300, 301, 600, 2400, 20000]), min_size=1, max_size=120
)
timeouts = st.sampled_from([10, 600, HOUR, 2 * HOUR, 10 * HOUR])


def start(rule, timeout):
    job = Simulation(**settings_for(rule, timeout))
    if rule == "done":
        job.tick(300, done="bye")
    return job


@pytest.mark.parametrize("rule", TIMED)
@given(unavailable, timeouts)
def test_fires_at_the_first_tick_past_its_timeout_and_never_before(rule, unavailable, timeout):
    job, hung_for = start(rule, timeout), 0
    for count, gap in enumerate(unavailable, 1):
        earlier = job.state.execution.timeline.intervals
        hung_for += min(gap, max(10, 2 * statistics.median_low(earlier))) if earlier else gap
        if abs(hung_for - timeout) > 1e-3:
            assert job.hang(gap, rule) == ([rule] if hung_for > timeout and count >= 2 else [])
        else:
            job.hang(gap, rule)


@pytest.mark.parametrize("rule", [rule for rule in TIMED if rule != "cpu"])
@given(unavailable, timeouts, st.randoms(use_true_random=False))
def test_life_in_every_window_is_never_stuck(rule, unavailable, timeout, chance):
    job, quiet_for = start(rule, timeout), 0
    for gap in unavailable:
        quiet_for += gap
        if quiet_for >= timeout - 1e-3 or chance.random() < 0.1:
            quiet_for = 0
            assert job.tick(gap, alive=True) == []
        else:
            assert job.hang(gap, rule) == []


@pytest.mark.parametrize("rule", TIMED)
@pytest.mark.parametrize("break_", [{"running": False}, {"paused": True}, {"unavailable": "denied"}])
def test_time_that_does_not_count_fires_nothing(rule, break_):
    job = start(rule, HOUR)
    assert not any(job.hang(300, rule) for _ in range(6))
    assert not any(job.hang(300, rule, **break_) for _ in range(100))
    assert not any(job.hang(300, rule) for _ in range(5))
    assert [job.hang(300, rule) for _ in range(8)][-1] == [rule]


@pytest.mark.parametrize("interval", [1, 300])
@pytest.mark.parametrize(
    ("rule", "level", "stuck"),
    [
        *[("stall", {"cores": 0.029}, True), ("stall", {"cores": 0.07}, False), ("cpu", {"cores": 0.029}, True)],
        *[("cpu", {"cores": 0.06}, False), ("stall", {"rate": 80}, True), ("stall", {"rate": 120}, False)],
    ],
)
def test_thresholds_are_rates_at_both_scales(interval, rule, level, stuck):
    job = start(rule, 12 * interval)
    assert [job.tick(interval, **level) for _ in range(30)][12:] == [[rule] * stuck] * 18


def test_for_cpu_bursts_count_by_their_average_over_the_timeout():
    busy, idle = start("cpu", HOUR), start("cpu", HOUR)
    for tick in range(300):
        assert busy.tick(300, cores=0.8 * (tick % 12 == 0)) == []
        fired = idle.tick(300, cores=0.2 * (tick % 12 == 11))
        assert bool(fired) == (tick > 11 and tick % 12 != 11)


@pytest.mark.parametrize("rule", ["stall", "idle"])
@pytest.mark.parametrize("interval", [5, 20, 60])
@pytest.mark.parametrize(("seconds", "is_stuck"), [(2, True), (8, False)])
def test_a_burst_counts_by_its_average_over_a_minute(rule, interval, seconds, is_stuck):
    job, fired = start(rule, 600), False
    for now in range(interval, 1800, interval):
        fired |= bool(job.tick(interval, cores=seconds / interval * (now % 300 == 0)))
    assert fired == is_stuck


def test_light_work_earns_a_whole_stall_timeout():
    job = start("stall", HOUR)
    for _ in range(24):
        job.tick(300, cores=0.06)
    assert [bool(job.tick(300)) for _ in range(12)] == [False] * 11 + [True]


@pytest.mark.parametrize("rule", ["cpu", "stall"])
def test_hours_of_hard_work_do_not_delay_the_verdict(rule):
    job = start(rule, 8 * HOUR)
    for _ in range(500):
        job.tick(300, cores=64)
    assert [job.tick(300) for _ in range(96)][-1] == [rule]


def test_error_counts_running_time_and_ignores_pause_and_grace():
    job = Simulation(**settings_for("error", 900), Grace="1d")
    assert job.tick(300, error="FATAL") == []
    assert not any(job.tick(300, running=False) for _ in range(10))
    assert [job.tick(300, paused=True) for _ in range(4)] == [[], [], [], ["error"]]


def test_a_month_leaves_the_state_no_larger_and_publishes_nothing_new():
    settings = {name: value for rule in TIMED for name, value in settings_for(rule, 24 * HOUR).items()}
    job, chance = Simulation(**settings), random.Random(1)
    sizes, published = [], set()
    for tick in range(30 * 288):
        seconds = chance.choice([0.05, 300, 300, 300.4, 900])
        assert job.tick(seconds, cores=chance.uniform(0.95, 1), alive=tick % 50 == 0) == []
        published.add(job.measured.recent_cpu)
        if tick % 288 == 0:
            sizes.append(job.store())
    assert max(sizes[15:]) <= 1.1 * max(sizes[:5]) and len(published) == 1


def test_recent_cpu_follows_a_real_change():
    job = start("stall", HOUR)
    seen = [(job.tick(300, cores=cores), job.measured.recent_cpu)[1] for cores in (1, 0.97, 0.5, 0.52, 0.15, 0.16, 0)]
    assert seen == [1, 1, 0.5, 0.5, 0.15, 0.15, 0]


def test_traces_are_a_timeout_apart_and_a_verdict_needs_no_more():
    job = start("loop", HOUR)
    job.trace = []
    assert not any(job.hang(300, "loop") for _ in range(60))
    assert [later - earlier for earlier, later in zip(job.traces, job.traces[1:])] == [HOUR] * 4
    job = start("loop", HOUR)
    assert [job.hang(300, "loop") for _ in range(60)][-1] == ["loop"] and len(job.traces) == 1


@pytest.mark.parametrize(
    ("cycle", "is_idle"),
    [
        ([("read", 0)], True),
        ([("recvfrom", -11), ("sched_yield", 0)], True),
        ([(f"call{number}", 0) for number in range(8)], True),
        ([(f"call{number}", 0) for number in range(9)], False),
        ([("lseek", 0), ("read", 10)], False),
        ([("mmap", 4096), ("munmap", 0)], False),
        ([("clock_gettime", 0), ("sched_yield", 0)], False),
        ([("lseek", offset) for offset in range(TRACED_CALLS)], False),
    ],
)
def test_which_cycles_are_idle(cycle, is_idle):
    calls = [TracedCall(name, f"{name}()", result) for name, result in cycle]
    assert idle_cycle((calls * TRACED_CALLS)[:TRACED_CALLS]) == (calls if is_idle else [])
