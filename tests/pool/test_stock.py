"""The manual's install and the README's two lines, with HTCondor's own settings. The tests are steps, in order."""

import pytest

from tests.pool.pool import Pool, ended_well
from tests.support import Unavailable
from tests.support.waiting import wait_for

pytestmark = pytest.mark.pool
TWO_LINES = "WatchdogTimeout = 1m\nWatchdogAction = hold\n"
TRAIN = """import queue
def next_batch():
    return queue.Queue().get()
next_batch()
"""


@pytest.fixture(scope="module")
def pool():
    with Pool(shipped=(), stock=True) as pool:
        pool.first_pids, pool.first_config = pool.daemon_pids(), pool.config_files()
        yield pool


@pytest.fixture(scope="module")
def worker(pool):
    job = pool.submit_worker('+WatchdogTimeout = "1h"')
    job.wait_until_it_works()
    return job


def test_the_pool_has_no_interval_of_its_own(pool):
    assert pool.root("condor_config_val STARTER_UPDATE_INTERVAL", check=False).returncode
    assert "INTERVAL" not in pool.root("condor_config_val -summary").stdout


def test_install_keeps_every_daemon_and_doctor_passes(pool, worker):
    pool.root("condor_watchdog install")
    assert "master, startd, schedd, collector" in pool.root("condor_watchdog doctor").stdout
    assert pool.daemon_pids() == pool.first_pids
    wait_for(lambda: pool.startd_says("HasWatchdog WatchdogHealthy") == {"true true"}, "the node's check", 120, 2)


def test_uninstall_does_the_same_and_the_job_has_had_one_start(pool, worker):
    pool.root("condor_watchdog uninstall")
    assert (pool.daemon_pids(), pool.config_files()) == (pool.first_pids, pool.first_config)
    worker.finish_its_only_run()


def test_a_hung_job_is_held_with_its_reason_and_a_healthy_one_beside_it_completes(pool):
    if int(pool.root("condor_config_val DETECTED_CPUS_LIMIT").stdout) < 2:
        raise Unavailable("two jobs at once need two CPUs")
    pool.root("condor_watchdog install")
    healthy = pool.submit_worker(TWO_LINES)
    hung = pool.submit("exec python3 train.py", TWO_LINES + "transfer_input_files = train.py", {"train.py": TRAIN})
    hung.patience, hung.step = 1500 if pool.route == "hook" else 600, 5
    healthy.wait_until_it_works()

    ad = hung.held()
    assert (
        ad["HoldReason"].startswith("No CPU, I/O or output for") and "at train.py:3 in next_batch" in ad["HoldReason"]
    )
    assert (ad["HoldReasonSubCode"], ad["NumJobStarts"]) == (7005, 1)
    assert (ad["ChirpWatchdogWhere"], ad["ChirpWatchdogCause"]) == ("train.py:3 in next_batch", "threads")
    assert "python -u" in hung.copy()["post-mortem.txt"] and hung.events().count("\n033 ") <= 8
    assert "train.py:3" in pool.user(f"condor_watchdog why {hung.id}").stdout
    ad = healthy.finish_its_only_run()
    assert ended_well(ad) and ad["ChirpWatchdogEpisodes"] == 0 and ad["RemoteWallClockTime"] > 60
    assert pool.daemon_pids() == pool.first_pids and not pool.deaths()
