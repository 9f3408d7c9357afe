"""The signs of small exchanges with peers outside the job. Each counts only once stacks have shown whose it is."""

from __future__ import annotations

import math

from ..probes.base import Observations
from ..probes.logs.new_output import NewOutput, NewOutputProbe
from ..probes.network.flows import Exchange, ShortTraffic
from ..probes.network.probe import ShortTrafficProbe
from ..probes.network.waits import PeerWait, PeerWaitProbe
from ..probes.processes.usage import Traffic
from ..thresholds import ANSWERS, MUCH_TALK, TALK
from .exchange import classify, exchanges_of


def of_talk(seen: Observations, traffic: Traffic) -> dict[str, tuple[float, str]]:
    """Returns the amount and the peer of each sign."""
    seconds, waits = seen.interval.seconds, seen.find(PeerWaitProbe) or []
    short, output = seen.find(ShortTrafficProbe) or ShortTraffic(), seen.find(NewOutputProbe) or NewOutput()
    answering = [wait for wait in waits if _was_answered(wait, seconds)]
    talks = [(wait.wakes, wait.peer) for wait in answering if not wait.is_tcp]
    for flow, peer in traffic.flows:
        is_answered = flow.segments_in and flow.segments_out and any(wait.peer == peer for wait in answering)
        talks += [(exchanges_of(flow), peer)] if is_answered or classify(flow, seconds) is Exchange.TALK else []
    # A library's thread may talk much while the one that repeats a line does not.
    most = max((writer.switches for writer in traffic.writers.values()), default=0) or math.inf
    count, peer = sum(count for count, _ in talks), max(talks, default=(0, ""))[1]
    rate, per_line = count / seconds, min(count, most) / max(1, output.repeats)
    if short.exchange == Exchange.TALK:
        count, share = exchanges_of(short.flow), min(1, short.seconds / seconds)
        rate, peer = max((rate, peer), (count / (short.seconds or seconds), short.peer))
        per_line = max(per_line, min(count, most) / max(1, output.repeats * share))
    return {TALK: (rate, peer), ANSWERS: (rate * bool(waits), peer), MUCH_TALK: (per_line, peer)}


def _was_answered(wait: PeerWait, seconds: float) -> bool:
    """Returns whether the thread woke more often than its timer explains. Over TCP a timeout brings a ping's answer."""
    if wait.timer is None:
        return wait.wakes > 0
    return wait.timer > 0 and wait.wakes > math.ceil(seconds / wait.timer) * (1 + wait.is_tcp)
