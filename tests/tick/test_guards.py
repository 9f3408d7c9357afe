"""What keeps a verdict from a job that only looks stuck."""

import pytest

from tests.support.jobs import Raw

QUICK = {"StallTimeout": 0.4}


def test_grace_holds_every_clock_but_that_of_error(job):
    watcher = job.start_idle().watch(**QUICK, Grace="1h", ErrorPattern="FATAL")
    assert watcher.states_for(1) == {"starting"}
    job.append("FATAL\n")
    assert watcher.next_tick()["Rule"] == "error"


def test_grace_ends(job):
    assert job.start_idle().watch(**QUICK, Grace=1, StartPattern="never").until_state("stuck")["Rule"] == "stall"


def test_start_line_ends_the_wait_before_the_grace_does(job):
    watcher = job.start_idle().watch(**QUICK, StartPattern="granted", IgnorePattern="not ", Grace="1h")
    job.append("not granted\n")
    assert watcher.states_for(1) == {"starting"}
    job.append("granted\n")
    assert watcher.next_tick()["State"] == "ok"
    watcher.until_state("stuck")


@pytest.mark.parametrize("make", ["mkdir", "touch"])
def test_pause_withdraws_every_verdict_but_error(job, make):
    watcher = job.start_idle().watch(**QUICK, ErrorPattern="FATAL").until_state("stuck")
    getattr(job.sandbox / ".watchdog_pause", make)()
    assert watcher.states_for(0.5) == {"paused"} and watcher["Stuck"] is False
    job.append("FATAL\n")
    assert watcher.next_tick()["Rule"] == "error"


def test_require_all_waits_for_every_rule_but_error_fires_alone(job):
    both = {"Files": "out", "FileTimeout": 0.3, "Require": "ALL"}
    job.start_idle()
    slow = job.watch(chirp=True, **both, CpuTimeout="1h", ErrorPattern="FATAL")
    assert slow.states_for(1) == {"ok"}
    quick = job.watch(chirp=True, **both, CpuTimeout=0.6).until_state("stuck")
    assert quick["Rule"] == "file" and "CPU use was 0.00 cores" in quick["Reason"]
    job.append("FATAL\n")
    assert slow.next_tick()["Rule"] == "error"


def test_bad_setting_turns_off_only_its_own_rule(job):
    watcher = job.start_idle().watch(**QUICK, Files=Raw("result.dat"), FileTimeout=0.1).until_state("stuck")
    assert watcher["Rule"] == "stall" and "WatchdogFiles = result.dat evaluates to undefined" in watcher["Problem"]


def test_new_job_pid_forgets_the_error_and_restarts_the_grace(job):
    watcher = job.start_idle().watch(ErrorPattern="FATAL", Grace=30)
    job.append("FATAL\n")
    watcher.until_state("stuck")
    job.kill()
    job.start_idle()
    assert watcher.states_for(0.5) == {"starting"}


def test_job_that_has_exited_is_not_stuck(job):
    watcher = job.start_idle().watch(ErrorPattern="FATAL", **QUICK)
    job.append("FATAL\n")
    job.kill()
    assert "stuck" not in watcher.states_for(0.5) and "is not running" in watcher["Problem"]
    job.ad["JobState"] = "Exited"
    watcher.next_tick()
    assert (watcher["State"], watcher["Problem"], watcher["LogMatch"]) == ("ok", None, "FATAL")


def test_evidence_has_log_lines_only_if_asked(job):
    job.start_idle().append("one\nprivate two\nnoise\nthree")
    assert "private" not in str(job.watch(chirp=True, **QUICK).until_state("stuck").results)
    watcher = job.watch(chirp=True, **QUICK, LogLines=2, IgnorePattern="noise").until_state("stuck")
    assert watcher["Evidence"].endswith(" | log: private two | log: three") and "600" not in watcher["Reason"].split()
