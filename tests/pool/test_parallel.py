"""Parallel jobs, whose nodes give one verdict.

The dedicated scheduler of HTCondor 23.9 can crash the schedd, with or without a hook: when two parallel jobs are idle
at once (HTCONDOR-3049), and when it claims a partitionable slot (HTCONDOR-3704). And a hold can end as an eviction,
which makes the job idle again. So these tests have a pool of their own, with static slots, and one job at a time.
"""

import re

import pytest

from tests.pool.pool import COMPLETED, Pool, ended_well

pytestmark = pytest.mark.pool
CONFIG = """
use FEATURE : StaticSlots
NUM_CPUS = 8
DedicatedScheduler = "DedicatedScheduler@$(FULL_HOSTNAME)"
STARTD_ATTRS = $(STARTD_ATTRS) DedicatedScheduler
"""
PARALLEL = "universe = parallel\nmachine_count = 2\noutput = out.$(Node)\nerror = err.$(Node)\nWatchdogAction = hold\n"
STALL = "WatchdogStallTimeout = 8\n"
HANG = "sleep 600"


def prints(seconds):
    return f"for i in $(seq {seconds}); do echo $i; sleep 1; done"


def by_node(*scripts):
    return "case $_CONDOR_PROCNO in\n" + "".join(f"{node}) {text};;\n" for node, text in enumerate(scripts)) + "esac"


@pytest.fixture(scope="module")
def pool():
    with Pool(("execute", "access"), CONFIG) as pool:
        yield pool


def test_rank_that_waits_for_a_working_rank_is_fine(pool):
    ad = pool.submit(by_node("sleep 24", prints(600)), PARALLEL + STALL).completed()
    assert ended_well(ad), ad.get("ChirpWatchdogProblem")
    assert ad["NumJobMatches"] == 1


def test_error_on_node_1_holds_the_job(pool):
    script = by_node(prints(600), f"echo FATAL: rank lost; {HANG}")
    ad = pool.submit(script, PARALLEL + "WatchdogErrorPattern = FATAL").held()
    assert ad["WantRemoteUpdates"] is True
    assert "node 1" in ad["HoldReason"] and ad["ChirpWatchdogReason"].endswith("FATAL: rank lost")


def test_hang_of_all_ranks_names_each(pool):
    ad = pool.submit(HANG, PARALLEL + STALL).held()
    assert ad["ChirpWatchdogRule"] == "stall" and ad["HoldReason"].startswith(ad["ChirpWatchdogReason"])
    assert re.search("all 2 nodes.* node 0 sleep .* node 1 sleep", ad["HoldReason"])


def test_released_job_runs_to_its_end(pool):
    script = f'grep -q ^ReleaseReason "$_CONDOR_JOB_AD" || {HANG}; {prints(9)}'
    job = pool.submit(script, PARALLEL + STALL + "WatchdogAction = retry\nWatchdogRetries = 9")
    assert job.wait(lambda ad: ad["JobStatus"] == COMPLETED, "the end")["ExitCode"] == 0
    assert job.events().count("Job was released") == 1
