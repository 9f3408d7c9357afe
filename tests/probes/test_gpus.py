"""The GPU monitor's figures at users' scale, through the real probe and the real engine."""

import os
import time

import pytest

from condor_watchdog.probes.base import Observations, ProbeContext
from condor_watchdog.probes.gpu import GpuMonitorState, GpuProbe
from tests.rules.simulation import HOUR, Simulation
from tests.support.gpus import StandInMonitor


class GpuJob:
    """It has a figure every 300 s, whatever the ticks."""

    def __init__(self, job, interval=300, **settings):
        self.monitor, self.interval = StandInMonitor(job, age=20 * HOUR, count=10.0 * HOUR), interval
        self.simulation, self._memory = Simulation({"RequestGPUs": 1}, **settings), GpuMonitorState()
        self.simulation.job.scratch, self.now, self._due = str(job.sandbox), int(time.time()), 0

    def tick(self, busy, **more):
        self.now += self.interval
        if self.now >= self._due and busy is not None:
            self.monitor.report(busy, self.now, **more)
            self._due = self.now + 300
        context = ProbeContext(self.simulation.job, self.simulation.options, None, Observations())
        context.seconds = self.interval
        self.simulation.readings[GpuProbe] = GpuProbe().collect(context, self._memory)
        self.simulation.tick(self.interval)
        return self.simulation.results

    def states(self, ticks, busy, **more):
        return [self.tick(busy, **more)["State"] for _ in range(ticks)]


@pytest.mark.parametrize("interval", [60, 300])
def test_idle_gpu_fires_after_its_timeout_and_not_before(job, interval):
    gpu = GpuJob(job, interval, GpuTimeout=HOUR)
    assert gpu.states(HOUR // interval, 0.9)[-1] == "ok" and gpu.simulation.results["RecentGpu"] == 0.9
    states = gpu.states(2 * HOUR // interval, 0.004)
    assert HOUR <= (states.index("stuck") + 1) * interval <= HOUR + 600 and states[-1] == "stuck"
    assert (gpu.simulation.results["Code"], gpu.simulation.results["RecentGpu"]) == (7011, 0)


@pytest.mark.parametrize("setting", ["Timeout", "StallTimeout", "CpuTimeout", "SyscallTimeout", "GpuTimeout"])
def test_busy_gpu_is_life(job, setting):
    assert set(GpuJob(job, **{setting: HOUR}).states(50, 0.02)[1:]) == {"ok"}


@pytest.mark.parametrize("setting", ["Timeout", "GpuTimeout"])
@pytest.mark.parametrize("fault", ["dead", "dead beside another cron job", "no updates", "missing", "fifo"])
def test_monitor_that_cannot_be_trusted_is_unknown(job, setting, fault):
    gpu = GpuJob(job, **{setting: HOUR})
    gpu.states(5, 0.5)
    gpu.states(2, 0)
    if fault in ("missing", "fifo"):
        gpu.monitor.path.unlink()
    if fault == "fifo":
        os.mkfifo(gpu.monitor.path)
    states = []
    for _ in range(30):
        refreshed = gpu.now + 300 if "another" in fault else None
        states += gpu.states(1, 0 if "dead" in fault else None, alive=False, last_update=refreshed)
    assert (
        set(states[4:]) == {"unknown"} and "stuck" not in states and "GPU monitor" in gpu.simulation.results["Problem"]
    )
    assert gpu.simulation.results["RecentGpu"] is None


def test_falling_count_is_unknown(job):
    gpu = GpuJob(job, GpuTimeout=HOUR)
    gpu.states(10, 0)
    gpu.monitor.count -= 100
    assert gpu.states(1, 0) == ["unknown"] and "fallen" in gpu.simulation.results["Problem"]
    assert set(gpu.states(11, 0)) == {"ok"}


def test_stall_timeout_of_its_own_does_without_the_gpu(job):
    assert GpuJob(job, StallTimeout=HOUR).states(13, None)[-1] == "stuck"


def test_job_without_a_gpu_is_told_so(job):
    watcher = job.start_idle().watch(GpuTimeout=0.1)
    assert watcher.states_for(0) == {"unknown"} and "has no GPU" in watcher["Problem"]


def test_a_cached_time_in_the_ad_does_not_make_an_idle_gpu_look_busy(job):
    gpu = GpuJob(job, 300, GpuTimeout=HOUR)
    gpu.states(3, 0)
    assert {gpu.tick(0)["RecentGpu"] for _ in range(20)} == {0}
