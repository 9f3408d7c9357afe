"""What can go wrong in the middle of a copy, with real daemons. A test stops the shadow there, and so has time."""

import os
import re
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

from condor_watchdog import limits
from tests.pool.pool import COMPLETED, HELD, HOME, RUNNING, SUSPENDED, Pool
from tests.support.processes import arguments_of, kill_all
from tests.support.waiting import wait_for

pytestmark = pytest.mark.pool
HOLD = "WatchdogTimeout = 6s\nWatchdogAction = hold\n"
SMALL, LARGE = 300, 4
# It waits for a line from its own named pipe at home, and runs that.
WORK = f"""
echo $$ >> $1/pids; echo begun; mkdir small; for i in $(seq {SMALL}); do echo $i > small/$i; done
for i in $(seq {LARGE}); do yes $i | head -c {limits.PART_BYTES} > small/large$i; done; mkfifo pipe; echo half > result
read line < $1/orders; eval "$line"
"""
WITH_OUTPUTS = HOLD + "transfer_output_files = result, db, small\ntransfer_input_files = db\n"
AT_HOME = {"db": "good db\n", "result": "good result\n"}


@pytest.fixture(scope="module")
def pool():
    with Pool(("execute", "access"), "MASTER_BACKOFF_CONSTANT = 1\nMASTER_BACKOFF_FACTOR = 1") as pool:
        yield pool


def submit(pool, commands=WITH_OUTPUTS):
    folder = pool.prepare(WORK, commands, AT_HOME)
    pool.user("mkfifo orders; touch pids events", folder)
    return pool.submit_file(folder, "job.sub", f"arguments={folder}")


def daemon(pool, name):
    return pool.processes_under(pool.daemon_pids()[name])


def tell(job, line):
    job.pool.user(f"echo '{line}' > orders", job.folder)


@contextmanager
def in_mid_copy(job):
    """Yields the shadow, stopped."""
    job.running()
    [shadow] = [each for each in daemon(job.pool, "schedd")[0].children() if job.id in arguments_of(each)]
    top = job.pool.path(f"{job.folder}/watchdog.{job.id}")
    wait_for((top / "files/small/1").exists, "the copy", 150, 0.002)
    shadow.suspend()
    try:
        assert not (top / "contents.txt").exists()
        yield shadow
    finally:
        with suppress(psutil.NoSuchProcess):
            shadow.resume()


def assert_no_file_is_cut_short(job):
    for name, text in job.copy().items():
        if found := re.fullmatch(r"files/small/(large)?(\d+)", name):
            assert text == f"{found[2]}\n" * (limits.PART_BYTES // 2 if found[1] else 1), name


def assert_held_with_all(job):
    ad, copy = job.held(), job.copy()
    assert sum(name.startswith("files/small/") for name in copy) == SMALL + LARGE and "incomplete.tmp" not in copy
    assert "not regular (1)\n  pipe\n" in copy["contents.txt"] and ad.get("ChirpWatchdogProblem") is None
    assert_no_file_is_cut_short(job)
    assert job.read("pids").count("\n") == 1 and {name: job.read(name) for name in AT_HOME} == AT_HOME
    assert len(re.findall(r"^033 ", job.events(), re.M)) <= 8


def test_the_schedd_and_the_shadow_are_killed(pool):
    """The second job's timeout runs out while they are away."""
    job, later = submit(pool), submit(pool, WITH_OUTPUTS + "WatchdogTimeout = 25s")
    later.running()
    master = daemon(pool, "master")[0]
    with in_mid_copy(job):
        master.suspend()  # or it would start the schedd again at once
        try:
            kill_all(daemon(pool, "schedd"))
            assert_no_file_is_cut_short(job)
            fired = "cat /var/lib/condor/execute/*/{,user/}.condor_watchdog/state.json"
            wait_for(lambda: pool.root(fired, check=False).stdout.count('"firing":["stall"') == 2, "both rules", 90, 1)
        finally:
            master.resume()
    for each in (job, later):
        assert_held_with_all(each)
        assert "reconnected" in each.events()


def test_the_schedd_is_slow(pool):
    job, schedd = submit(pool), daemon(pool, "schedd")[0]
    with in_mid_copy(job):
        schedd.suspend()
    began = time.monotonic()
    try:
        wait_for(lambda: time.monotonic() > began + 4 * limits.CHIRP_SECONDS, "several calls to time out", 60, 1)
    finally:
        schedd.resume()
    assert_held_with_all(job)


def test_the_tick_is_killed(pool):
    job = submit(pool)
    with in_mid_copy(job):
        holders = [each for each in daemon(pool, "master") if "copy.lock" in open_files(each)]
        assert holders
        kill_all([*(each.parent() for each in holders), *holders])
    assert_held_with_all(job)


def open_files(process):
    with suppress(OSError):
        return [os.path.basename(os.readlink(each)) for each in os.scandir(f"/proc/{process.pid}/fd")]
    return []


def test_a_job_that_is_suspended_stays_in_the_queue(pool):
    job = submit(pool)
    with in_mid_copy(job):
        pool.user(f"condor_suspend {job.id}")
    job.wait(lambda ad: ad["JobStatus"] in (SUSPENDED, HELD), "the suspension")
    pool.user(f"condor_continue {job.id}", check=False)
    assert_held_with_all(job)


def test_a_job_that_goes_on_is_not_held(pool):
    job = submit(pool)
    with in_mid_copy(job):
        tell(job, "touch $1/awake; until [ -e $1/finish ]; do echo $((i += 1)) | tee -a small/large4; sleep 0.5; done")
        wait_for(lambda: "awake" in job.files(), "the job")
    wait_for(lambda: "contents.txt" in job.copy(), "the copy's end", 90, 0.5)
    began = job.ad()["ServerTime"]
    job.wait(lambda ad: ad["ServerTime"] > began + 9, "three ticks")
    job.signal("finish")
    assert job.completed()["ChirpWatchdogEpisodes"] == 0 and job.read("result") == "half\n"


def test_a_job_that_finishes_completes_truly(pool):
    job = submit(pool)
    with in_mid_copy(job):
        tell(job, "echo saved > db; echo whole > result; touch $1/done")
        wait_for(lambda: "done" in job.files(), "the job")
    job.completed()
    assert (job.read("db"), job.read("result"), job.read("small/7")) == ("saved\n", "whole\n", "7\n")
    assert_no_file_is_cut_short(job)


@pytest.mark.parametrize("limit", ["size=20m", "nr_inodes=100"])
def test_a_full_disk_costs_neither_the_verdict_nor_the_job(pool, limit):
    """The policy lets the job stay, to show that it can still send its output."""
    stays = "WatchdogTimeout = 6s\nwant_io_proxy = true\nperiodic_hold = ChirpWatchdogStuck && JobPrio == 1\n"
    disk = f"{HOME}/{limit[:2]}"
    pool.root(f"mkdir {disk}; busybox mount -t tmpfs -o {limit},mode=777 none {disk}")
    folder = pool.prepare(WORK, stays + f"initialdir = {disk}\nlog = {disk}.events\ntransfer_output_files = result")
    pool.user("mkfifo orders", folder)
    job = pool.submit_file(folder, "job.sub", f"arguments={folder}")
    assert job.wait(lambda ad: ad.get("ChirpWatchdogState") == "stuck", "the verdict")["JobStatus"] == RUNNING
    job.folder = disk
    assert "incomplete.tmp" not in job.copy() and job.copy()["stdout"] == "begun\n"
    assert_no_file_is_cut_short(job)
    pool.user(f"rm -r {disk}/watchdog.*; echo true > orders", folder)
    ad = job.wait(lambda ad: ad["JobStatus"] in (COMPLETED, HELD), "the end")
    assert (ad["JobStatus"], ad["NumJobStarts"], job.read("result")) == (COMPLETED, 1, "half\n")
    assert "disconnected" not in pool.read(f"{disk}.events")


def test_a_job_that_exits_after_its_verdict_is_not_held_while_it_sends_its_output(pool):
    """The shadow waits for the test to read a named pipe that has an output's name."""
    job = submit(pool, "WatchdogTimeout = 6s\nWatchdogPostMortem = true\ntransfer_output_files = result")
    job.wait(lambda ad: ad.get("ChirpWatchdogState") == "stuck", "the verdict")
    pool.user("rm result; mkfifo result", job.folder)
    tell(job, "head -c 3000000 /dev/zero > result")
    began = job.wait(lambda ad: ad.get("TransferringOutput"), "the transfer")["ServerTime"]
    # The action ends before the transfer does: HTCondor may look at the policy between that and the count of the exit.
    pool.user(f"""condor_qedit -forward {job.id} WatchdogAction 'time() < {began + 8} ? "hold" : "report"'""")
    job.wait(lambda ad: ad["ServerTime"] > began + 8, "some rounds of the policy")
    assert pool.user("wc -c < result", job.folder).stdout == "3000000\n"
    job.completed()


def test_why_knows_that_a_job_was_held_after_its_exit(pool):
    policy = 'periodic_hold = ChirpWatchdogState == "stuck" && NumJobCompletions > 0\nperiodic_hold_subcode = 7005\n'
    job = submit(pool, "WatchdogTimeout = 6s\nwant_io_proxy = true\ntransfer_output_files = result\n" + policy)
    job.wait(lambda ad: ad.get("ChirpWatchdogState") == "stuck", "the verdict")
    tell(job, "true")
    job.held()
    assert (
        job.read("result") == "half\n" and "its output is at home" in pool.user(f"condor_watchdog why {job.id}").stdout
    )
