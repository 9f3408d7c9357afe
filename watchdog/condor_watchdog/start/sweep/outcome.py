"""How a forked tick ended. Its exit status is all that the sweep hears from it."""

from __future__ import annotations

from enum import IntEnum


class Outcome(IntEnum):
    TICKED = 0
    UNWATCHED = 10
    NOT_RUNNING = 11
    RUNS_AS_ROOT = 12
    USER_DENIED = 13
    NO_CHIRP = 14
    NO_AD = 15
    FAILED = 16
    OVERDUE = 17
    KILLED = 18


WORDS = {
    Outcome.TICKED: "is watched",
    Outcome.UNWATCHED: "is not watched",
    Outcome.NOT_RUNNING: "gets no tick for now: the startd names no JobPid that is a child of its starter",
    Outcome.RUNS_AS_ROOT: "gets no tick, since it runs as root",
    Outcome.USER_DENIED: "gets no tick, since the sweep cannot become its user",
    Outcome.NO_CHIRP: "gets no tick, since its sandbox has no chirp config to publish by",
    Outcome.NO_AD: "is unknown, since its .job.ad is gone or spoiled",
    Outcome.FAILED: "had a tick that failed",
    Outcome.OVERDUE: "had a tick that did not end in time",
    Outcome.KILLED: "had a tick that was killed",
}
