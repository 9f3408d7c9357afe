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
# As HTCondor finds GPUs by default: with no monitor.
DISCOVERED = """
MACHINE_RESOURCE_INVENTORY_GPUs = $(LIBEXEC)/condor_gpu_discovery -properties -extra -simulate:1,2
STARTD_CRON_AUTOPUBLISH = if_changed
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


def test_after_install_alone_a_hung_gpu_job_is_held():
    """Also where the startd's figures do not reach the sandbox, as under LVM."""
    config = CONFIG.replace("use feature : GPUs\nGPU_DISCOVERY_EXTRA = -extra -simulate:1,2", DISCOVERED).replace(
        "1,2", "1,4"
    )
    with Pool((), config, prepare) as pool:
        assert "does not monitor them" in pool.root("condor_watchdog doctor", check=False).stdout
        pool.write("/usr/local/bin/gpu_monitor", MONITOR.replace("1,2", "1,4"), 0o755)
        pool.root("condor_watchdog install")
        watched, hides = "request_gpus = 1\nWatchdogTimeout = 15\nWatchdogAction = hold", "rm -f $0; mkdir -p $0/x\n"
        hides = (
            hides.replace("$0", ".update.ad")
            + "[ ! -d ../htcondor ] || { "
            + hides.replace("$0", "../htcondor/.update.ad")
            + "}\n"
        )
        busy = [pool.submit(start + USES_ITS_GPU, watched) for start in ("", hides)]
        for job in [pool.submit(start + "sleep 600", watched) for start in ("", hides)]:
            assert job.held()["HoldReasonSubCode"] == 7005
        for ad in (job.ad() for job in busy):
            assert (ad["JobStatus"], ad["ChirpWatchdogEpisodes"]) == (2, 0) and ad["ChirpWatchdogRecentGpu"] > 0.3
        assert "HTCondor monitors the GPUs" in pool.root("condor_watchdog doctor", check=False).stdout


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
