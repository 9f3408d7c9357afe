"""Chooses the thread that a verdict is about, and tells what it is doing."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import NamedTuple

from ..probes.remains import Tail
from ..probes.waits.choice import Ranking
from ..probes.waits.facts import Wait
from ..probes.waits.picture import Picture
from ..rules.base import Finding
from ..text import shorten
from . import clauses
from .endings import ending_of
from .sentences import describe, place, subject


class Story(NamedTuple):
    wait: Wait | None = None  # that `Reason`, `Where`, `Evidence` and `Syscall` all speak of
    where: str = ""
    aside: str = ""  # where a thread is that does not wait
    text: str = ""


def of_named_thread(picture: Picture, ranking: Ranking, finding: Finding, tails: list[Tail]) -> Story:
    """For a rule whose own words are the explanation. Those may name threads, and the first one's call."""
    named = [picture.waits[tid] for tid in finding.threads[: 1 if finding.call else None] if tid in picture.waits]
    if not named:
        return Story(next(iter(ranking.waits), None))
    wait = min(named, key=lambda each: not picture.own_frame(each))
    wait, where = replace(wait, line=finding.call or wait.line), _where(picture, wait)
    ranks = clauses.ranks(picture, ranking, wait)
    if ranks and where in ranks:
        return Story(wait, where, "", _joined([ranks, clauses.deaths(picture), _ending(tails)]))
    return Story(wait, where, where and f"at {where}")


def of_job(picture: Picture, ranking: Ranking, finding: Finding, is_busy: bool, tails: list[Tail]) -> Story:
    wait = _culprit(picture, ranking, finding.threads, is_busy)
    last = [clauses.deaths(picture), _ending(tails)]
    if wait is None:
        return Story(text=_joined(last))
    where, ranks = _where(picture, wait), clauses.ranks(picture, ranking, wait)
    if wait.kind == "running" and (is_busy or finding.threads):
        if ranks and where in ranks:
            return Story(wait, where, "", _joined([ranks, *last]))
        return Story(
            wait, where, where and f"while {subject(picture, wait)} is busy at {where}", _joined([ranks, *last])
        )
    sentence = (f"at {where}, " if where else "") + describe(picture, wait) + clauses.parked(picture, wait)
    more = [clauses.obstacle(picture, wait), clauses.circle(picture, ranking, wait), clauses.java(picture, wait)]
    elsewhere = "" if ranks or is_busy else clauses.other_places(picture, ranking, wait)
    return Story(wait, where, "", _joined([sentence, *more, ranks, *last, elsewhere]))


def _culprit(picture: Picture, ranking: Ranking, threads: tuple[int, ...], is_busy: bool) -> Wait | None:
    named = [wait for wait in ranking.waits if wait.tid in threads]
    running = [wait for wait in ranking.waits if wait.kind == "running"]
    if named:
        return min(named, key=lambda wait: (wait.kind != "running", not picture.own_frame(wait)))
    if is_busy:
        # Beside a busy thread, those that merely wait do not matter. One that cannot go on does.
        held_up = [
            each for each in ranking.waits if each.kind == "stopped" or (each.kind == "mount" and not each.woken)
        ]
        return next(iter(held_up + sorted(running, key=lambda wait: not picture.own_frame(wait))), None)
    return next(iter(running * bool(picture.account.throttled_to) + ranking.waits), None)


def _where(picture: Picture, wait: Wait) -> str:
    frame = picture.own_frame(wait)
    return place(frame) if frame else ""


def _ending(tails: list[Tail]) -> str:
    for tail in reversed(tails):
        if ending := ending_of(tail.lines):
            return f"the log ends with {ending} ({shorten(os.path.basename(tail.path), 60)})"
    return ""


def _joined(parts: list[str]) -> str:
    return "; ".join(filter(None, parts))
