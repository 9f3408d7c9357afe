"""The changelog's upgrade steps, from the last release, with jobs running. This needs the git history."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.pool.image import VENV
from tests.pool.pool import HOME, RUNNING, Pool, ended_well
from tests.support import PROJECT

pytestmark = pytest.mark.pool
LAST_RELEASE, ITS_VERSION, ITS_OWN_DEPENDENCY = "0d439aa", "1.1.0", "charset-normalizer"
HOLD = "WatchdogTimeout = 100s\nWatchdogAction = hold\n"
WORK = f"echo started >> {HOME}/starts; until [ -e {HOME}/go ]; do echo step $((i += 1)); sleep 1; done"
HANG = "echo begun; echo half > partial; sleep 600"


def put_in_last_release(pool):
    pool.path("/srv/last").mkdir()
    source = subprocess.run(["git", "archive", LAST_RELEASE], cwd=PROJECT, capture_output=True, check=True).stdout
    subprocess.run(["tar", "x"], input=source, cwd=pool.path("/srv/last"), check=True)
    with tempfile.TemporaryDirectory() as folder:
        pure = ["--platform", "any", "--only-binary", ":all:", "--dest", folder]
        subprocess.run([sys.executable, "-m", "pip", "download", "-q", *pure, ITS_OWN_DEPENDENCY], check=True)
        shutil.copy(next(Path(folder).iterdir()), pool.path("/srv/wheels"))
    pool.root(
        "set -e; cd /srv/last; PYTHONPATH=/opt/build python3 -m hatchling build --target wheel\n"
        f"{VENV}/bin/pip install --no-index --find-links /srv/wheels dist/*.whl"
    )


def test_running_jobs_keep_their_clocks_and_new_ones_bring_their_output_home():
    with Pool(shipped=(), config="SHADOW_QUEUE_UPDATE_INTERVAL = 3", before_start=put_in_last_release) as pool:
        pool.root("condor_watchdog install && condor_watchdog doctor")
        assert ITS_VERSION in pool.user("condor_watchdog --version").stdout
        worker, hung = pool.submit(WORK, HOLD), pool.submit(HANG, HOLD)
        for job in (worker, hung):
            job.wait(
                lambda ad: ad.get("ChirpWatchdogState") == "ok" and ad["ServerTime"] > ad["JobStartDate"] + 15, "ticks"
            )

        upgraded = hung.ad()["ServerTime"]
        pool.root(f"{VENV}/bin/pip install --no-index --no-deps {pool.wheel}")
        assert pool.root("condor_watchdog doctor", check=False).returncode == 1  # for the old sweep or the open hook
        pool.root("condor_watchdog install && condor_watchdog doctor")
        later = pool.submit(HANG, HOLD)

        ad = hung.held()
        assert ad["ChirpWatchdogCause"] and ad["ChirpWatchdogStuckSince"] < upgraded - 5
        assert "ChirpWatchdogEnded" not in ad and ad["NumJobCompletions"] == 0
        later.held()
        assert (later.read("out"), later.read("partial")) == ("begun\n", "half\n")
        assert worker.ad()["JobStatus"] == RUNNING
        pool.write(f"{HOME}/go", "")
        assert ended_well(worker.completed()) and pool.read(f"{HOME}/starts") == "started\n"
