"""Simulated GPUs on a real startd, with a stand-in for HTCondor's GPU monitor."""

import pytest

from tests.pool.pool import HOLD_POLICY, Pool

pytestmark = pytest.mark.pool
CONFIG = """
use feature : GPUs
GPU_DISCOVERY_EXTRA = -extra -simulate:1,2
GPU_MONITOR = /usr/local/bin/gpu_monitor
SHADOW_QUEUE_UPDATE_INTERVAL = 3
UPDATE_INTERVAL = 4
"""
# A job makes its GPU busy with a file.
MONITOR = r"""#!/bin/bash
gpus=$(/usr/libexec/condor/condor_gpu_discovery -simulate:1,2 | sed -n 's/^DetectedGPUs="\(.*\)"/\1/p' | tr -d ,)
while sleep 2; do
    [ -e /home/jobuser/gpus/dead ] || for gpu in $gpus; do
        echo "SlotMergeConstraint = StringListMember(\"$gpu\", AssignedGPUs)"
        echo "UptimeGPUsSeconds = $([ -e "/home/jobuser/gpus/$gpu" ] && echo 1.8 || echo 0)"
        echo "- $gpu"
    done
done
"""
USES_ITS_GPU = 'touch "/home/jobuser/gpus/$_CONDOR_AssignedGPUs"; sleep 600'
WATCHED = "request_gpus = 1\n+WatchdogGpuTimeout = 12\n" + HOLD_POLICY


def prepare(pool):
    pool.write("/usr/local/bin/gpu_monitor", MONITOR, 0o755)
    pool.root("chmod 755 /home/jobuser; mkdir -m 777 /home/jobuser/gpus")


def test_idle_gpu_is_held_a_busy_one_is_life_and_a_dead_monitor_is_unknown():
    with Pool(config=CONFIG, before_start=prepare) as pool:
        busy, idle = pool.submit(USES_ITS_GPU, WATCHED + "+WatchdogTimeout = 12"), pool.submit("sleep 600", WATCHED)
        ad = idle.held()
        assert (ad["HoldReasonSubCode"], ad["ChirpWatchdogRecentGpu"]) == (7011, 0) and "GPU" in ad["HoldReason"]
        busy.wait(
            lambda ad: ad.get("ChirpWatchdogState") == "ok" and ad.get("ChirpWatchdogRecentGpu") > 0.4, "a figure"
        )
        pool.user("touch gpus/dead")
        ad = busy.wait(lambda ad: "has stopped" in (ad.get("ChirpWatchdogProblem") or ""), "the monitor's end")
        assert (ad["ChirpWatchdogState"], ad["ChirpWatchdogEpisodes"], ad["JobStatus"]) == ("unknown", 0, 2)
