"""The figures of HTCondor's GPU monitor, from the slot's ad in the job's sandbox."""

from __future__ import annotations

import os
from typing import NamedTuple

from .. import limits
from .ad import Ad, literal

_ATTRIBUTES = ("DeviceGPUsAverageUsage", "MyCurrentTime", "MonitorSelfTime", "MonitorSelfAge", "LastUpdate")
_AGE_BLUR = 2.5  # seconds by which the age that the startd divides by can differ from the one that it shows


class Figure(NamedTuple):
    seconds: float  # that the GPUs were busy since the startd's start
    blur: float
    time: float
    job_average: float


def read_figure(scratch: str) -> Figure | None:
    for path in (f"{scratch}/../htcondor/.update.ad", f"{scratch}/.update.ad"):  # the first where scratch is nested
        try:
            with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW | os.O_NOCTTY), "rb") as file:
                ad = Ad.parse(file.read(limits.AD_BYTES) or b"")
            usage, now, monitored, age, last_update = (_number(ad, name) for name in _ATTRIBUTES)
        except (OSError, ValueError):
            continue
        try:
            job_average = _number(ad, "GPUsAverageUsage")
        except ValueError:
            job_average = 0  # undefined until the job's second figure
        return Figure(usage * (now - monitored + age), usage * _AGE_BLUR + 1e-6, last_update, job_average)
    return None


def _number(ad: Ad, name: str) -> float:
    value = literal(ad.text(name) or "")
    if not isinstance(value, (int, float)) or not 0 <= value < 1e10:
        raise ValueError(name)
    return float(value)
