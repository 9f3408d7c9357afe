"""The whole job averaged too little CPU over the timeout, and over the latest interval."""

from __future__ import annotations

from ..clock import Window
from ..settings import Settings
from ..text import elapsed
from .base import FIRING, UNKNOWN, Finding, Observation

_HIDDEN = "the CPU of the job's children cannot be accounted (SIGCHLD is ignored or they are orphans, and no cgroup)"


def judge(settings: Settings, seen: Observation, window: Window) -> Finding:
    if seen.processes_unseen or (seen.activity and seen.activity.cpu_hidden):
        window.clear()  # the unseen part may have worked hard
        return Finding(UNKNOWN, seen.processes_unseen or _HIDDEN)
    busy = seen.latest_cores() >= settings.cpu_below
    if seen.activity is None or not seen.interval.counts:
        if busy:
            window.clear()
        return Finding()
    window.add(seen.interval.seconds, seen.activity.cpu, settings.cpu_timeout)
    if busy or window.rate() >= settings.cpu_below or not window.covers(settings.cpu_timeout):
        return Finding()
    span = elapsed(sum(window.seconds), settings.cpu_timeout)
    return Finding(FIRING, f"CPU use was {window.rate():.2f} cores, below {settings.cpu_below:g}, {span}")
