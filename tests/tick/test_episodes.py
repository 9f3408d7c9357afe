"""What a run remembers of its verdicts and quiet spells."""

import time

import pytest

from tests.rules.simulation import HOUR, Simulation, settings_for

NAMES = ("Episodes", "Recoveries", "StuckSince", "LongestQuiet")


def after(job, ticks, **what):
    for _ in range(ticks):
        job.tick(300, **what)
    return tuple(job.results[name] for name in NAMES)


def wall(job):
    return 1_800_000_000 + job.now


def test_hang_recovery_and_another_hang():
    job = Simulation(Timeout=HOUR)
    assert after(job, 5, alive=True) == (0, 0, None, None)
    first = wall(job)
    assert after(job, 20) == (1, 0, first, 19 * 300)
    assert after(job, 1, alive=True) == (1, 1, first, 19 * 300)
    second = wall(job)
    assert after(job, 13) == (2, 1, second, 19 * 300)


@pytest.mark.parametrize("rule", ["file", "cpu", "syscall", "progress", "loop"])
def test_every_timed_rule_knows_since_when_and_when_it_ended(rule):
    job = Simulation(**settings_for(rule, HOUR))
    after(job, 3, alive=True)
    since = wall(job)
    assert after(job, 30, spins=rule == "loop") == (1, 0, since, None)
    assert after(job, 1, alive=True) == (1, 1, since, None)


@pytest.mark.parametrize("rule", ["error", "done"])
def test_since_the_match(rule):
    job = Simulation(**settings_for(rule, HOUR))
    after(job, 1, **{rule: "that line"})
    since = wall(job)
    after(job, 2, alive=True)
    assert after(job, 13)[:3] == (1, 0, since)


@pytest.mark.parametrize("interruption", [{"running": False}, {"unavailable": "denied"}])
def test_suspension_or_blindness_is_no_recovery_and_starts_no_episode(interruption):
    job = Simulation(StallTimeout=HOUR)
    stuck = after(job, 13)
    assert after(job, 3, **interruption) == stuck and job.results["State"] != "stuck"
    assert after(job, 15)[:3] == stuck[:3] and job.results["State"] == "stuck"


def test_declaring_a_wait_is_going_on_by_itself():
    job = Simulation(StallTimeout=HOUR)
    after(job, 13)
    assert after(job, 1, paused=True)[:2] == (1, 1)


def test_longest_quiet_is_published_only_when_it_grows_by_a_quarter():
    job = Simulation(Timeout=24 * HOUR)
    after(job, 1, alive=True)
    assert [after(job, 1)[3] // 300 for _ in range(12)] == [1, 2, 3, 4, 5, 5, 7, 7, 9, 9, 9, 12]
    after(job, 1, alive=True)
    assert [after(job, ticks)[3] // 300 for ticks in (3, 11, 1)] == [12, 12, 15]


def test_on_a_real_job_whose_last_spell_ends_with_its_exit(job):
    began = time.time()
    watcher = job.start_idle().watch(Timeout=2).until_state("stuck")
    assert (watcher["Episodes"], watcher["Recoveries"]) == (1, 0) and began - 1 <= watcher[
        "StuckSince"
    ] <= time.time() - 2
    job.kill()
    job.ad["JobState"] = "Exited"
    watcher.tick()
    assert (watcher["State"], watcher["Recoveries"]) == ("ok", 0) and watcher["LongestQuiet"] >= 2
