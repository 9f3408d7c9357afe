"""An ending against a starter that misbehaves, and with the tick killed at each of its steps."""

import signal
import subprocess

import pytest

from condor_watchdog.ending.eligibility import ENDED
from tests.support.jobs import UNPRIVILEGED, python
from tests.support.waiting import wait_for

MARKED = {
    "HoldAtExitForWatchdog": True,
    "WantRemoteUpdates": True,
    "WatchdogAction": "hold",
    "ClusterId": 12,
    "ProcId": 0,
}
IN_THE_SHADOW = {"HoldAtExitForWatchdog": "true", "OnExitRemove": f"{ENDED} =!= true", "WatchdogAction": '"hold"'}
DIES_AT = """
import os, sys
from importlib import import_module
from condor_watchdog import hook
module = import_module("condor_watchdog.ending." + sys.argv[1])
step = getattr(module, sys.argv[2])
def die(*arguments, **more):
    if sys.argv[3] == "after":
        step(*arguments, **more)
    os._exit(9)
setattr(module, sys.argv[2], die)
hook.main()
"""


@pytest.fixture
def watcher(job):
    job.start_idle().ad.update(MARKED)
    watcher = job.watch(chirp=True, StallTimeout=0.5)
    watcher.starter.shared.update(IN_THE_SHADOW)
    return watcher


def test_the_reason_is_there_before_the_ending_and_the_verdict_after_it(watcher):
    watcher.until_state("stuck")
    assert watcher.job.process.wait(10) == -signal.SIGTERM
    names = [name for command, name, _ in watcher.starter.take() if command == "set_job_attr"]
    assert names.index("ChirpWatchdogReason") < names.index(ENDED) < names.index("ChirpWatchdogStuck")
    assert watcher.job.stderr.read_text().count("Post-mortem of job 12.0") == 1


@pytest.mark.parametrize(
    "in_the_shadow",
    [{"WatchdogAction": '"report"'}, {"HoldAtExitForWatchdog": "UNDEFINED"}, {"OnExitRemove": "true"}],
    ids=["spared", "a forged mark", "no guard"],
)
def test_only_the_shadows_word_counts(watcher, in_the_shadow):
    watcher.starter.shared.update(in_the_shadow)
    assert watcher.until_state("stuck").states_for(1) == {"stuck"}
    assert watcher.job.is_unharmed() and ENDED not in watcher.starter.shared and watcher.job.stderr.read_text() == ""


@pytest.mark.parametrize("fault", ["refuse", "refuse immediate", "drop"])
def test_a_job_that_is_cut_off_from_its_shadow_is_ended_only_once_that_answers(watcher, fault):
    watcher.starter.fault = fault
    watcher.until_state("stuck").states_for(1)
    assert watcher.job.is_unharmed()
    watcher.starter.fault = None
    watcher.until(lambda: watcher.job.process.poll() is not None)


def test_a_forged_state_ends_nothing(watcher):
    watcher.ad["WatchdogStallTimeout"] = "1h"
    watcher.tick()
    state = watcher.state_folder / "state.json"
    state.write_text(state.read_text().replace('"is_ending":false', '"is_ending":true'))
    assert watcher.states_for(1) == {"ok"} and watcher.job.is_unharmed()


@pytest.mark.parametrize(
    ("step", "is_acknowledged"),
    [
        ("steps send_now before", False),
        ("steps send_now after", False),
        ("steps begin after", True),
        ("steps finish before", True),
        ("steps append_post_mortem before", True),
        ("signals send before", True),
    ],
)
def test_a_tick_that_is_killed_leaves_the_job_unharmed_or_the_next_one_finishes(watcher, step, is_acknowledged):
    def dies():
        command = [*UNPRIVILEGED, *python(DIES_AT, *step.split())]
        return subprocess.run(command, input=watcher.stdin(), env=watcher.environment, capture_output=True).returncode

    wait_for(lambda: dies() == 9, "the step", 40, 0.25)
    assert watcher.job.is_unharmed() and (ENDED in watcher.starter.shared) == is_acknowledged
    watcher.job.append("it goes on\n")
    watcher.tick()
    assert watcher.job.is_unharmed() != is_acknowledged
    assert watcher.job.stderr.read_text().count("Post-mortem of job") == is_acknowledged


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
