"""How busy the job's GPUs are, by HTCondor's own monitor. One look of ours each tick would miss most work."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, Optional

from .. import limits
from ..condor.ad import Ad, literal
from ..linux.files import read_plain_file
from ..storage.notes import check_user, gpu_figures_path
from ..thresholds import BUSY_GPUS
from .base import Probe, ProbeContext

FIGURES = ("DeviceGPUsAverageUsage", "MonitorSelfTime", "MonitorSelfAge", "LastUpdate", "GPUsAverageUsage")
_AGE_TOLERANCE = 2.5  # seconds by which the age that the startd divides by can differ from the one that it shows
_MISSED_FIGURES = 3
_LONGEST_SPACING = 1800


class GpuSample(NamedTuple):
    seconds: float  # that the GPUs were busy since the startd's start
    tolerance: float
    time: float
    job_average: float


def read_gpu_sample(path: str, owner: Optional[int] = None) -> GpuSample | None:
    """Returns the figures in a slot's ad. Its own MyCurrentTime is cached, so the time is the file's."""
    try:
        data, status = read_plain_file(path, limits.AD_BYTES)
        ad = Ad.parse(data)
        usage, monitored, age, last_update = (_number(ad, name) for name in FIGURES[:-1])
    except (OSError, ValueError):
        return None
    try:
        job_average = _number(ad, FIGURES[-1])
    except ValueError:
        job_average = 0  # undefined until the job's second figure
    seconds = usage * (int(status.st_mtime) - monitored + age)
    sample = GpuSample(seconds, usage * _AGE_TOLERANCE + 1e-6, last_update, job_average)
    return sample if owner in (None, status.st_uid) else None


def _from_the_nodes_check(context: ProbeContext) -> GpuSample | None:
    job = context.job
    starter = job.starter and context.proc.find(job.starter.pid)
    user = check_user(context.proc, starter.parent) if starter else None
    return read_gpu_sample(gpu_figures_path(starter.parent, job.slot), user) if starter and user is not None else None


def _number(ad: Ad, name: str) -> float:
    value = literal(ad.text(name) or "")
    if not isinstance(value, (int, float)) or not 0 <= value < 1e10:
        raise ValueError(name)
    return float(value)


class GpuReading(NamedTuple):
    has_gpus: bool = False
    busy: Optional[float] = None  # how many, between the monitor's last two figures
    is_fresh: bool = False  # the last has come since the last tick
    unavailable: str = ""
    is_missing_in_sandbox: bool = False  # as where LVM hides the job's mount from the startd

    @property
    def is_busy(self) -> bool:
        return self.busy is not None and self.busy >= BUSY_GPUS


@dataclass(eq=False, repr=False)
class GpuMonitorState:
    """The monitor's last figure."""

    count: Optional[float] = None
    time: float = 0
    job_average: float = 0
    busy: Optional[float] = None
    doubt: str = "HTCondor's GPU monitor has given only one figure so far"  # while `busy` is None
    spacing: float = 0  # the longest time between two figures
    waited: float = 0


class GpuProbe(Probe[GpuReading, GpuMonitorState]):
    name = "gpus"
    subject = "The job's GPUs"
    state_type = GpuMonitorState
    always_runs = True

    def collect(self, context: ProbeContext, memory: GpuMonitorState) -> GpuReading:
        ad = context.job.ad
        has_gpus = ad.flag("GpusProvisioned") or ad.string("AssignedGPUs") or ad.flag("RequestGPUs")
        if context.job.exited or not has_gpus:
            return GpuReading()
        scratch = context.job.scratch  # the first path is for one that is nested
        in_sandbox = read_gpu_sample(f"{scratch}/../htcondor/.update.ad") or read_gpu_sample(f"{scratch}/.update.ad")
        sample = in_sandbox or _from_the_nodes_check(context)
        if sample is None:
            memory.count = memory.busy = None
            why = "HTCondor's GPU monitor gives no figures for this slot"
            return GpuReading(True, unavailable=why, is_missing_in_sandbox=True)
        is_fresh = _take(sample, memory)
        memory.waited = 0 if is_fresh else memory.waited + context.seconds
        if memory.busy is not None and memory.waited > _MISSED_FIGURES * max(memory.spacing, context.seconds):
            memory.busy, memory.doubt = None, "HTCondor's GPU monitor has stopped giving figures"
        return GpuReading(True, memory.busy, is_fresh, memory.doubt if memory.busy is None else "", not in_sandbox)


def _take(sample: GpuSample, memory: GpuMonitorState) -> bool:
    """Takes a sample into the state, and returns whether it is a new one."""
    if memory.count is None:
        memory.count, memory.time, memory.job_average = sample.seconds, sample.time, sample.job_average
        return False
    gain, spacing = sample.seconds - memory.count, sample.time - memory.time
    is_flat = abs(gain) <= sample.tolerance
    # Other cron jobs can refresh LastUpdate. But while the monitor lives, a flat count makes the job's average fall.
    if spacing == 0 or (is_flat and 0 < sample.job_average == memory.job_average):
        return False
    if spacing < 0 or gain < -sample.tolerance:
        memory.count, memory.busy, memory.doubt = sample.seconds, None, "the count of HTCondor's GPU monitor has fallen"
    elif is_flat and memory.busy is not None and memory.busy < BUSY_GPUS and gain >= BUSY_GPUS * spacing:
        memory.busy = 0.0  # the count stays, so that work hidden in the blur adds up
    else:
        memory.count, memory.busy = max(sample.seconds, memory.count), max(0.0, gain) / spacing
    memory.time, memory.job_average = sample.time, sample.job_average
    memory.spacing = min(_LONGEST_SPACING, max(memory.spacing, spacing))
    return True
