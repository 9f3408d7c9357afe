"""A pool with two execute points that loses a schedd, or a whole execute point."""

import re

import pytest

from tests.pool.dead_node import freeze_and_time, pool_for_dead_node
from tests.pool.pool import RUNNING
from tests.support.processes import kill_all
from tests.support.waiting import wait_for

pytestmark = pytest.mark.pool
STALL = "WatchdogStallTimeout = 8s\nWatchdogAction = hold"
WORK_UNTIL_TOLD = "until [ -e /home/jobuser/go ]; do echo working; sleep 1; done"


@pytest.fixture(scope="module")
def pool():
    with pool_for_dead_node() as pool:
        yield pool


def test_jobs_outlive_a_killed_schedd_and_shadow(pool):
    healthy = pool.submit(f"{WORK_UNTIL_TOLD}; sleep 4", STALL)
    hung = pool.submit(f"{WORK_UNTIL_TOLD}; sleep 600", STALL)
    started = [job.running()["JobCurrentStartDate"] for job in (healthy, hung)]
    schedd = int(pool.root("condor_who -quick | sed -n 's/^SCHEDD_PID = //p'").stdout)
    victims = pool.processes_under(schedd)
    assert [process.name() for process in victims].count("condor_shadow") == 2
    kill_all(victims)
    wait_for(lambda: all("reconnected" in job.events() for job in (healthy, hung)), "the reconnection", 150, 0.5)
    pool.user("touch go")

    ads = [healthy.completed(), hung.held()]
    assert [(ad["JobCurrentStartDate"], ad["NumShadowStarts"]) for ad in ads] == [(date, 2) for date in started]


def test_retry_avoids_the_machine_where_the_job_hung(pool):
    job = pool.submit_example("retry_elsewhere.sub", """-append 'rank = Machine == "ep1"'""")
    job.wait(lambda ad: (ad["JobStatus"], ad["NumJobStarts"]) == (RUNNING, 2), "the second start")
    assert re.findall(r"SlotName: .*@(\w+)", job.events()) == ["ep1", "ep2"]


def test_job_on_a_frozen_execute_point_runs_again_on_the_other(pool):
    ad, _ = freeze_and_time(pool)
    assert ad["RemoteHost"].endswith("@ep1") and ad["LastRemoteHost"].endswith("@ep2")
