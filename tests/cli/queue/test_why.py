import os
import pwd

import pytest

from condor_watchdog.cause import Cause
from condor_watchdog.cli.queue.advice import BY_CAUSE, next_steps
from condor_watchdog.cli.queue.explanation import repeat_in_words
from condor_watchdog.cli.queue.job_files import JobFile, read_post_mortem, work_in_words
from condor_watchdog.cli.queue.jobs import QueuedJob
from condor_watchdog.diagnosis.post_mortem import first_line
from tests.support.job_records import LOCK, START, held, record, stuck

SILENT = "No CPU, I/O or output for 31m (timeout 30m): "
ME = pwd.getpwuid(os.getuid()).pw_name


def steps(ad):
    return next_steps(QueuedJob(ad), JobFile("", []))


def test_every_cause_has_advice_of_its_own():
    assert set(BY_CAUSE) == set(Cause) and len(set(BY_CAUSE.values())) == len(Cause)


@pytest.mark.parametrize(
    ("wait", "first", "may_be_slow"),
    [
        ("flock (pid 9) waits for a lock on /a", "who holds the lock", True),
        ("curl (pid 9) waits to hear from 10.0.0.9:443", "reached from ep1", True),
        ("a (pid 9) and b (pid 10) wait for each other: this is a deadlock", "no timeout is long enough", False),
        ("cat (pid 9) waits for the mount /data", "Tell the admin of ep1", False),
        ("sleep (pid 9) sleeps in clock_nanosleep()", "raise WatchdogStallTimeout", True),
    ],
)
def test_advice_begins_with_the_cause(wait, first, may_be_slow):
    advice = steps(held(stuck(Reason=SILENT + wait)))
    assert first in advice[0] and ("raise WatchdogStallTimeout" in " ".join(advice)) == may_be_slow


def test_advice_names_the_setting_that_the_job_has_and_the_resource_that_is_short():
    sleeping = stuck(Reason=SILENT + "sleep (pid 9) sleeps in clock_nanosleep()")
    assert "raise WatchdogTimeout," in steps(held(sleeping, WatchdogTimeout="1h"))[0]
    assert "request_cpus" in (advice := steps(held(stuck(Cause="throttled")))[0]) and "memory" not in advice


def test_a_job_that_exited_well_is_not_told_to_mend_a_hang():
    [step] = steps(record(stuck()))
    assert "a hold would have been wrong" in step


@pytest.mark.parametrize(
    ("where", "before", "said"),
    [
        ("fit.py:8 in save", SILENT + "python (pid 5) waits, at fit.py:8 in save", "same place, fit.py:8 in save"),
        ("fit.py:8 in save", SILENT + "python (pid 5) waits, at refit.py:8 in save", "otherwise"),
        ("fit.py:8 in save", SILENT + "python (pid 5) waits, at fit.py:8 in save_all", "otherwise"),
        (None, LOCK.replace("31m", "1h2m").replace("98", "1234"), "same way"),
        (None, LOCK.replace("db.lock", "other.lock"), "otherwise"),
    ],
)
def test_a_retry_is_compared_with_the_try_before(where, before, said):
    last = {"LastHoldReason": before, "LastHoldReasonCode": 26, "LastHoldReasonSubCode": 7005, "NumJobMatches": 2}
    job = QueuedJob(held(stuck(), **last))
    job.results["Where"] = where
    assert said in repeat_in_words(job, [])


def test_neither_a_users_hold_nor_its_own_is_a_try_before():
    last = {"LastHoldReason": LOCK, "LastHoldReasonCode": 26, "LastHoldReasonSubCode": 7005, "NumJobMatches": 2}
    assert repeat_in_words(QueuedJob(record(stuck(), JobStatus=3, **last)), []) == ""
    assert repeat_in_words(QueuedJob(held(stuck(), **last | {"LastHoldReasonCode": 1})), []) == ""


@pytest.mark.parametrize(
    ("attributes", "said"),
    [
        ({}, "It has no copy, since it lacks the grant"),
        ({"WatchdogPostMortem": False}, "since it has WatchdogPostMortem = false"),
        ({"WantIOProxy": True}, "since it failed, or"),
        ({"WantIOProxy": True, "HoldReasonCode": 21}, "since the execute point has held it by itself"),
        ({"WantIOProxy": True, "ChirpWatchdogSavedIn": "../../etc"}, "since it failed, or"),
        ({"ChirpWatchdogSavedIn": "watchdog.12.0-2"}, "Its copy is in /elsewhere/watchdog.12.0-2/ on the access point"),
        ({"WhenToTransferOutput": "ON_EXIT_OR_EVICT"}, "Its output may be in the spool"),
        ({"WantFTOnCheckpoint": True, "TransferOutFinished": START + 5}, "Its last checkpoint is safe"),
        ({"TransferOutFinished": START + 5}, "so its output is at home"),
        ({"HoldReasonCode": 21, "HoldReasonSubCode": 102, "HoldReason": "memory"}, "not held by the watchdog"),
        ({"HoldReasonCode": 34, "WantIOProxy": True}, "since it was not held by the watchdog"),
        ({"ShouldTransferFiles": "NO"}, ""),
    ],
)
def test_the_fate_of_the_work(attributes, said):
    words = work_in_words(QueuedJob(held(stuck(), **{"ShouldTransferFiles": "YES", "Iwd": "/elsewhere"} | attributes)))
    assert said in " ".join(words) and bool(words) == bool(said)


def test_what_a_copy_lacks(tmp_path):
    job = QueuedJob(held(stuck(SavedIn="watchdog.12.0"), Iwd=str(tmp_path), Owner=ME))
    (tmp_path / "watchdog.12.0").mkdir()
    assert "so it is incomplete" in work_in_words(job)[0]
    (tmp_path / "watchdog.12.0/contents.txt").write_text("A copy\nOf it.\n\nLeft out: credentials (2)\n  Left out: x\n")
    assert "Of it. It lacks: credentials (2). contents.txt" in work_in_words(job)[0]


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "watchdog.12.0.txt"
    path.write_text(f"{first_line(12, 0, START)}\nstacks\n")
    return path


def read(file, run=START, **attributes):
    return read_post_mortem(QueuedJob(held(stuck(run), **{"Iwd": str(file.parent), "Owner": ME} | attributes)))[1:]


def test_post_mortem_is_shown_only_for_its_run_and_owner(file):
    assert read(file) == (["stacks"], "")
    assert read(file, START + 60, JobCurrentStartDate=START + 60) == ([], "it is not from this run")
    assert read(file, JobCurrentStartDate=START + 60) == ([], "")
    assert read(file, Owner="daemon") == ([], "it does not belong to daemon")


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to("real")])
def test_post_mortem_must_be_a_regular_file(file, make):
    file.rename(file.with_name("real"))
    make(file)
    assert read(file) == ([], "it is no plain file")
