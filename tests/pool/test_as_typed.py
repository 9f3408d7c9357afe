"""File names as the real condor_submit passes them on, the lines that `check` advises, and `run` under a kill_sig."""

import pytest

from tests.pool.pool import HELD, HOLD_POLICY, Pool

pytestmark = pytest.mark.pool
TYPED = ['"a.dat", "b.dat"', '"a.dat" "b.dat"', '{"a.dat", "b.dat"}', "{a,b}.dat", "$_CONDOR_SCRATCH_DIR/b.dat", "~/o"]
STEPS = "for n in $(seq 20); do echo step $n | tee -a b.dat >> /home/jobuser/o; sleep 1; done"
FILES = "WatchdogFiles = {0}\nWatchdogLogFiles = {0}\nWatchdogFileTimeout = 8\nWatchdogAction = hold\n"
PROGRESS = "WatchdogProgressPattern = step (\\d+)\nWatchdogProgressTimeout = 8\n"
OWN = 'periodic_hold = TooBig && JobStatus == 2\nperiodic_hold_reason = "too big"\nperiodic_hold_subcode = 42\n'
HANDLER = "#!/bin/sh\ntrap 'echo handled > /home/jobuser/handled; exit 0' XCPU\nsleep 600 &\nwait\n"


@pytest.fixture(scope="module")
def pool():
    with Pool(shipped=("execute", "access"), config="SHADOW_QUEUE_UPDATE_INTERVAL = 3") as pool:
        yield pool


def advised(pool, lines, more):
    output = pool.user("condor_watchdog check job.sub", pool.prepare("", f"WatchdogStallTimeout = 4\n{lines}")).stdout
    correction = [line for line in output.splitlines() if line.startswith("    ")]
    return pool.submit("sleep 600", "\n".join([*correction, more]))


@pytest.fixture(scope="module")
def jobs(pool):
    wrapped = "executable = /usr/local/bin/condor_watchdog\ntransfer_executable = false\ntransfer_input_files = payload"
    wrapped += "\narguments = run --interval 1 --stall-timeout 3 -- ./payload\nkill_sig = SIGXCPU"
    return {
        **{each: pool.submit(STEPS, FILES.format(each) + PROGRESS) for each in TYPED},
        "never appears": pool.submit("sleep 600", FILES.format('"$TMPDIR/a.dat", "b.dat"')),
        "joined, stuck": advised(pool, OWN + HOLD_POLICY, "WatchdogStallTimeout = 4"),
        "joined, too big": advised(pool, OWN + HOLD_POLICY, "WatchdogStallTimeout = 1h\n+TooBig = true"),
        "kill_sig": pool.submit("", wrapped + HOLD_POLICY, {"payload": HANDLER}),
    }


@pytest.mark.parametrize("typed", TYPED)
def test_the_files_are_found(jobs, typed):
    ad = jobs[typed].completed()
    assert ad["ChirpWatchdogFileMtime"] and ad["ChirpWatchdogProgress"]


def test_a_file_that_never_appears_fires(jobs):
    assert "No sign of $TMPDIR/a.dat and b.dat" in jobs["never appears"].held()["HoldReason"]


def test_a_joined_policy_gives_each_hold_its_own_reason(jobs):
    ad = jobs["joined, stuck"].held()
    assert (ad["HoldReason"], ad["HoldReasonSubCode"]) == (ad["ChirpWatchdogReason"], 7005)
    ad = jobs["joined, too big"].wait(lambda ad: ad["JobStatus"] == HELD, "the hold")
    assert (ad["HoldReason"], ad["HoldReasonSubCode"]) == ("too big", 42)


def test_the_jobs_own_kill_signal_reaches_its_handler_through_run(pool, jobs):
    ad = jobs["kill_sig"].held()
    assert pool.read("/home/jobuser/handled") == "handled\n" and ad["ChirpWatchdogState"] == "stuck"
