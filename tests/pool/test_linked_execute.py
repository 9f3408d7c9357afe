"""An EXECUTE with symbolic links in it, which HTCondor names as it is set, and the kernel as it is resolved."""

import pytest

from tests.pool.pool import Pool, ended_well

pytestmark = pytest.mark.pool
CONFIG = "EXECUTE = /scratch/execute/\nSHADOW_QUEUE_UPDATE_INTERVAL = 3"
HOLD = "WatchdogTimeout = 8\nWatchdogAction = hold\n"
FILES = "WatchdogFiles = $_CONDOR_SCRATCH_DIR/beat\nWatchdogFileTimeout = 8\nWatchdogAction = hold\n"
HANG = "echo begun; echo half > partial; sleep 600"
BEATS = "for i in $(seq 24); do echo $i > beat; sleep 1; done"
# Only its current folder tells whose it is.
ORPHAN = "(env -i setsid timeout 48 sha256sum /dev/zero &); sleep 24"


def prepare(pool):
    pool.root("install -d -o condor -g condor /srv/disk/jobs; ln -s srv/disk /scratch; ln -s jobs /scratch/execute")


@pytest.fixture(scope="module", params=["sweep", "hook"])
def jobs(request):
    with Pool(("execute", "access"), CONFIG, prepare, via=request.param) as pool:
        yield {
            "hung": pool.submit(HANG, HOLD),
            "hung, without transfer": pool.submit(HANG, HOLD + "should_transfer_files = NO"),
            "stale file": pool.submit(f"touch beat; {HANG}", FILES),
            "fresh file": pool.submit(BEATS, FILES),
            "writes": pool.submit(BEATS, HOLD),
            "orphan": pool.submit(ORPHAN, HOLD),
        }


@pytest.mark.parametrize("name", ["hung", "hung, without transfer", "stale file"])
def test_a_hung_job_is_held_with_its_work_at_home(jobs, name):
    job = jobs[name]
    assert job.held().get("ChirpWatchdogProblem") is None
    copy = job.copy()
    work = (job.read("out"), job.read("partial")) if "without" in name else (copy["stdout"], copy["files/partial"])
    assert work == ("begun\n", "half\n") and "sleep 600" in copy["post-mortem.txt"]


@pytest.mark.parametrize("name", ["fresh file", "writes", "orphan"])
def test_a_healthy_job_completes(jobs, name):
    assert ended_well(jobs[name].completed())
