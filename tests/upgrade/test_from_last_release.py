"""The changelog's upgrade steps, from earlier releases, with jobs running. This needs the git history."""

import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest

from tests.pool.image import VENV
from tests.pool.pool import HELD, RUNNING, Pool, ended_well
from tests.support import PROJECT

pytestmark = pytest.mark.pool
RELEASES = {"1.1.0": "0d439aa", "1.2.0": "e0059e6"}
DEPENDENCY_OF_1_1 = "charset-normalizer"
HOLD = "WatchdogTimeout = 100s\nWatchdogAction = hold\n"
QUEUE_EDITS = re.findall(r"condor_qedit -forward .*(?:\\\n.*)?(?<!\\)$", (PROJECT / "CHANGELOG.md").read_text(), re.M)
HANG = "echo begun; echo half > partial; sleep 600"


def put_in(version, pool):
    pool.path("/srv/last").mkdir()
    source = subprocess.run(["git", "archive", RELEASES[version]], cwd=PROJECT, capture_output=True, check=True).stdout
    subprocess.run(["tar", "x"], input=source, cwd=pool.path("/srv/last"), check=True)
    with tempfile.TemporaryDirectory() as folder:
        pure = ["--platform", "any", "--only-binary", ":all:", "--dest", folder]
        subprocess.run([sys.executable, "-m", "pip", "download", "-q", *pure, DEPENDENCY_OF_1_1], check=True)
        shutil.copy(next(Path(folder).iterdir()), pool.path("/srv/wheels"))
    pool.root(
        "set -e; cd /srv/last; PYTHONPATH=/opt/build python3 -m hatchling build --target wheel\n"
        f"{VENV}/bin/pip install --no-index --find-links /srv/wheels dist/*.whl"
    )
    assert version in pool.user("condor_watchdog --version").stdout


def upgrade(version, pool):
    pool.root(f"{VENV}/bin/pip install --no-index --no-deps {pool.wheel}")
    if version == "1.1.0":
        assert pool.root("condor_watchdog doctor", check=False).returncode == 1  # for the old sweep or the open hook
    pool.root("condor_watchdog install && condor_watchdog doctor")


def edit_queue(pool):
    return [pool.root(command, check=False).returncode for command in QUEUE_EDITS]


@pytest.mark.parametrize("version", RELEASES)
def test_running_jobs_keep_their_clocks_and_new_ones_are_copied_home(version):
    with Pool(shipped=(), config="SHADOW_QUEUE_UPDATE_INTERVAL = 3", before_start=partial(put_in, version)) as pool:
        pool.root("condor_watchdog install && condor_watchdog doctor")
        worker, hung = pool.submit_worker(HOLD), pool.submit(HANG, HOLD)
        for job in (worker, hung):
            job.wait(
                lambda ad: ad.get("ChirpWatchdogState") == "ok" and ad["ServerTime"] > ad["JobStartDate"] + 15, "ticks"
            )

        upgraded = hung.ad()["ServerTime"]
        upgrade(version, pool)
        assert edit_queue(pool) == [int(version == "1.1.0"), 1]
        later = pool.submit(HANG, HOLD)

        ad = hung.held()
        assert ad["ChirpWatchdogCause"] and ad["ChirpWatchdogStuckSince"] < upgraded - 5
        assert not (ad.get("ChirpWatchdogEnded") or ad.get("HoldAtExitForWatchdog") or ad["NumJobCompletions"])
        later.held()
        assert (later.copy()["stdout"], later.copy()["files/partial"]) == ("begun\n", "half\n")
        assert worker.ad()["JobStatus"] == RUNNING
        assert ended_well(worker.finish_its_only_run())


def test_jobs_that_1_2_had_begun_to_end_are_held():
    """Their ticks are made to die just before the signal. One exits later, with half of its result."""
    config = "SHADOW_QUEUE_UPDATE_INTERVAL = 3"
    with Pool(shipped=(), config=config, before_start=partial(put_in, "1.2.0")) as pool:
        pool.root("condor_watchdog install; mkfifo -m 666 /home/jobuser/go")
        script = "echo half > partial; read line < /home/jobuser/{}"
        pool.root("mkfifo -m 666 /home/jobuser/never")
        pool.root(f"sed -i 's/^    topmost = /    os._exit(0)\\n&/' {VENV}/lib/*/site-packages/*/ending/steps.py")
        pool.root("condor_off -daemon WATCHDOG; condor_on -daemon WATCHDOG", check=False)
        jobs = [pool.submit(script.format(name), HOLD.replace("100s", "15s")) for name in ("go", "never")]
        for job in jobs:
            job.wait(lambda ad: "ChirpWatchdogEnded" in ad, "the ending")
        assert [job.ad()["JobStatus"] for job in jobs] == [RUNNING] * 2
        upgrade("1.2.0", pool)
        pool.user("timeout 5 sh -c 'echo > go'", check=False)
        jobs[0].wait(lambda ad: ad["JobStatus"] != RUNNING, "the exit")
        assert edit_queue(pool) == [0, 0]
        for job in jobs:
            assert job.wait(lambda ad: ad["JobStatus"] != RUNNING, "the hold")["JobStatus"] == HELD
            assert "the watchdog found it stuck" in pool.user(f"condor_watchdog why {job.id}").stdout
        pool.root("cd /home/jobuser; rm go never; echo | tee go > never")
        for job in jobs:
            pool.user(f"condor_release {job.id}")
            job.completed(holds=1)


def test_on_a_stock_pool_the_daemons_and_a_job_live_through_an_upgrade_from_1_1_and_an_uninstall():
    with Pool(shipped=(), before_start=partial(put_in, "1.1.0"), stock=True) as pool:
        pids = pool.daemon_pids()
        pool.root("condor_watchdog install && condor_watchdog doctor")
        worker = pool.submit_worker(HOLD)
        worker.wait_until_it_works()
        upgrade("1.1.0", pool)
        assert pool.daemon_pids() == pids
        pool.root("condor_watchdog uninstall")
        worker.finish_its_only_run()
        assert pool.daemon_pids() == pids and not pool.deaths()
