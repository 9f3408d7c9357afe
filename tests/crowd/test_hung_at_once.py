"""An outage hangs a hundred jobs in one moment. This loads the machine, so no other test runs beside it."""

import pytest

from tests.pool.pool import HELD, HOME, Pool
from tests.support.waiting import wait_for

pytestmark = pytest.mark.pool
JOBS = 100
CONFIG = f"NUM_CPUS = {JOBS}\nSTARTER_UPDATE_INTERVAL = 20\nPERIODIC_EXPR_INTERVAL = 10\nUPDATE_INTERVAL = 60"
SCRIPT = f"""
echo job $1; mkdir results; head -c 2000000 /dev/zero > results/$1; mkdir $_CONDOR_SCRATCH_DIR/.watchdog_pause
touch {HOME}/started/$1; flock -s {HOME}/gate rmdir $_CONDOR_SCRATCH_DIR/.watchdog_pause; sleep 3600
"""


def test_all_folders_arrive():
    def are_held():
        return pool.user("condor_q -af JobStatus RemoteHost").stdout.splitlines() == [f"{HELD} undefined"] * JOBS

    with Pool(("execute", "access"), CONFIG) as pool:
        pool.user("mkdir started; mkfifo open; (flock gate cat open &> /dev/null &)")
        folder = pool.prepare(SCRIPT, "arguments = $(Process)\nWatchdogTimeout = 40s\nWatchdogAction = hold")
        pool.user(f"sed -i 's/^queue$/queue {JOBS}/' job.sub", folder)
        job = pool.submit_file(folder, "job.sub")
        wait_for(lambda: len(list(pool.path(f"{HOME}/started").iterdir())) == JOBS, "all starts", 600, 1)
        pool.user("echo > open")
        wait_for(are_held, "all holds", 900, 5)

        for ad in pool.ads(f"ClusterId == {job.cluster}"):
            number, job.id = ad["ProcId"], f"{job.cluster}.{ad['ProcId']}"
            copy = job.copy()
            assert (ad["ChirpWatchdogSavedIn"], ad["NumJobStarts"]) == (f"watchdog.{job.id}", 1)
            assert (copy["stdout"], len(copy[f"files/results/{number}"])) == (f"job {number}\n", 2_000_000)
            assert "contents.txt" in copy and "Reason: " in copy["post-mortem.txt"]
        assert len(list(pool.path(folder).glob("watchdog.*"))) == JOBS and not pool.deaths()
