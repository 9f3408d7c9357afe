"""The event in a job's log before its verdict."""

import pytest


def test_a_run_gets_three_warnings_at_most(job):
    job.start_idle().ad.update({"WantRemoteUpdates": True, "ClusterId": 12, "ProcId": 0})
    watcher = job.watch(chirp=True, StallTimeout=3)
    for _ in range(4):
        watcher.until(lambda: watcher["DueAt"])
        assert 2 <= watcher["DueAt"] - watcher["QuietSince"] <= 6
        job.append("it goes on\n")
        watcher.until(lambda: watcher["DueAt"] is None)
    assert len(watcher.starter.events) == 3 and "will be reported as stuck" in watcher.starter.events[0]
    assert watcher.starter.shared["ChirpWatchdogDueAt"] == "undefined"


@pytest.mark.parametrize(
    ("in_the_shadow", "fate"),
    [
        ({"WatchdogAction": '"remove"'}, "removed"),
        ({"PeriodicVacate": 'ChirpWatchdogState == "stuck"'}, "started again"),
        ({"PeriodicHold": "ChirpWatchdogRecentCpu < 0"}, "reported as stuck"),
    ],
)
def test_it_says_what_will_happen(job, in_the_shadow, fate):
    job.start_idle().ad.update(WantRemoteUpdates=True)
    watcher = job.watch(chirp=True, StallTimeout=3)
    watcher.starter.shared.update(in_the_shadow)
    assert f"it will be {fate} in " in watcher.until(lambda: watcher.starter.events).starter.events[0]
