"""The recipe for Snakemake's HTCondor executor, on a real pool."""

import pytest

from tests.pool.image import PACKAGES
from tests.pool.pool import COMPLETED, REMOVED, Pool, PoolJob
from tests.support.waiting import wait_for

pytestmark = pytest.mark.pool
SNAKEMAKE = ("snakemake~=9.27", "snakemake-executor-plugin-htcondor~=0.3.0")


def test_a_step_that_hangs_once_runs_again_and_the_workflow_finishes():
    with Pool(("execute", "access"), packages=SNAKEMAKE) as pool:
        folder = pool.copy_examples() + "/workflows"
        call = (
            "snakemake --executor htcondor --jobs 10 --retries 2 --config timeout=10s --seconds-between-status-checks 2"
        )
        pool.user(f"export HOME=$PWD PATH={PACKAGES}/bin:$PATH; ({call}; echo exit $?) &> said &", folder)
        first, second = (PoolJob(pool, cluster, folder) for cluster in (1, 2))
        wait_for(lambda: "\nexit " in "\n" + first.read("said"), lambda: first.read("said"), 400, 1)
        assert first.read("said").endswith("exit 0\n") and first.read("result.txt") == "done\n"
        assert "Removed by the watchdog" in first.wait(lambda ad: ad["JobStatus"] == REMOVED, "its end")["RemoveReason"]
        assert second.wait(lambda ad: ad["JobStatus"] == COMPLETED, "its end") and second.copy() == {}
        assert "sleep" in first.copy()["post-mortem.txt"] and first.copy("-2") == {}
        assert (first.ad()["ChirpWatchdogState"], first.ad()["ChirpWatchdogRecoveries"]) == ("stuck", 0)
