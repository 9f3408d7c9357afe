"""None of the watched files has changed or appeared for the timeout."""

from __future__ import annotations

from ..clock import Clock
from ..settings import Settings
from ..text import elapsed, listing, shorten_path
from .base import FIRING, UNKNOWN, Finding, Observation


def judge(settings: Settings, seen: Observation, clock: Clock) -> Finding:
    if seen.files.watched_changed:
        clock.restart()
        return Finding()
    if seen.files.watched_unseen:
        return Finding(UNKNOWN, seen.files.watched_unseen)
    clock.advance(seen.interval)
    if not (seen.interval.counts and clock.has_reached(settings.file_timeout)):
        return Finding()
    names = listing([shorten_path(name) for name in settings.files])
    what = "No sign of" if seen.files.newest_mtime is None else "No change to"
    return Finding(FIRING, f"{what} {names} {elapsed(clock.seconds, settings.file_timeout)}")
