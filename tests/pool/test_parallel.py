"""Parallel jobs, whose nodes give one verdict.

The dedicated scheduler of HTCondor 23.9 can crash the schedd, with or without a hook: when two parallel jobs are idle
at once (HTCONDOR-3049), and when it claims a partitionable slot (HTCONDOR-3704). So these tests have a pool of their
own, with static slots, and each job is submitted once the one before has started.
"""

import re

import pytest

from tests.pool.pool import COMPLETED, HOME, Pool, ended_well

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
HANG_ONCE = f"[ -e {HOME}/node$_CONDOR_PROCNO ] || {{ touch {HOME}/node$_CONDOR_PROCNO; {HANG}; }}"


def prints(seconds):
    return f"for i in $(seq {seconds}); do echo $i; sleep 1; done"


def by_node(*scripts):
    return "case $_CONDOR_PROCNO in\n" + "".join(f"{node}) {text};;\n" for node, text in enumerate(scripts)) + "esac"


# name: (script, submit commands). The job that is released, and so is idle again, comes last.
JOBS = {
    "waits for node 1": (by_node("sleep 24", prints(600)), STALL),
    "error on node 1": (by_node(prints(600), f"echo FATAL: rank lost; {HANG}"), "WatchdogErrorPattern = FATAL"),
    "all hang": (HANG, STALL),
    "hangs once": (f"{HANG_ONCE}; {prints(9)}", STALL + "WatchdogAction = retry"),
}


@pytest.fixture(scope="module")
def jobs():
    with Pool(("execute", "access"), CONFIG) as pool:
        jobs = {}
        for name, (script, commands) in JOBS.items():
            jobs[name] = pool.submit(script, PARALLEL + commands)
            jobs[name].wait(lambda ad: "JobCurrentStartDate" in ad, "the start")
        yield jobs


def test_rank_that_waits_for_a_working_rank_is_fine(jobs):
    ad = jobs["waits for node 1"].completed()
    assert ended_well(ad), ad.get("ChirpWatchdogProblem")
    assert ad["NumJobMatches"] == 1


def test_error_on_node_1_holds_the_job(jobs):
    ad = jobs["error on node 1"].held()
    assert ad["WantRemoteUpdates"] is True
    assert "node 1" in ad["HoldReason"] and ad["HoldReason"].endswith("FATAL: rank lost")


def test_hang_of_all_ranks_names_each(jobs):
    ad = jobs["all hang"].held()
    assert (ad["ChirpWatchdogRule"], ad["NumJobMatches"]) == ("stall", 1)
    assert ad["HoldReason"] == ad["ChirpWatchdogReason"]
    assert re.search("all 2 nodes.* node 0 sleep .* node 1 sleep", ad["HoldReason"])


def test_released_job_runs_to_its_end(jobs):
    assert jobs["hangs once"].wait(lambda ad: ad["JobStatus"] == COMPLETED, "the end")["NumJobMatches"] == 2
