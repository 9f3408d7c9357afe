"""The tick's own deadline, since nothing else times it out."""

from __future__ import annotations

import _signal  # `signal` would import `enum`, which an unwatched job cannot afford
import os

from .. import limits

_REPORTING_SECONDS = limits.CHIRP_SECONDS + 1


class Overdue(BaseException):
    """The deadline has passed. It is no Exception, so that a probe or rule that fails alone does not swallow it."""


def arm() -> None:
    _signal.signal(_signal.SIGALRM, _overdue)
    _signal.alarm(limits.TICK_SECONDS)
    # A handler cannot interrupt a library that computes; this timer's signal ends the process.
    _signal.setitimer(_signal.ITIMER_PROF, limits.TICK_SECONDS + _REPORTING_SECONDS)


def renew(extra_seconds: int = 0) -> None:
    """Gives the tick its whole time from now on, if there is a deadline at all."""
    if _signal.getsignal(_signal.SIGALRM) is _overdue:
        _signal.alarm(limits.TICK_SECONDS + extra_seconds)


def exit_at_deadline() -> None:
    _signal.signal(_signal.SIGALRM, lambda *_: os._exit(0))
    _signal.alarm(max(1, _signal.alarm(0)))


def _overdue(*_: object) -> None:
    """The tick gets a moment to say that it ran out of time."""
    _signal.alarm(_REPORTING_SECONDS)
    exit_at_deadline()
    raise Overdue(f"the tick took longer than {limits.TICK_SECONDS} s")
