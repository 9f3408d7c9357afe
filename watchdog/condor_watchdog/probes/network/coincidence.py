"""Tells whether connections have carried their data just when a thread ran, more often than chance would have it."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import Counter
from itertools import accumulate

_SLOT_SECONDS = 0.008


class RunHistory:
    """The CPU time that each thread has gained, in slots of a few milliseconds."""

    def __init__(self, began: float) -> None:
        self._ends = [began, began]  # the last slot is still open
        self._gains: dict[int, dict[int, int]] = {}  # by thread and slot

    def advance(self, now: float) -> None:
        if self._ends[-1] - self._ends[-2] >= _SLOT_SECONDS:
            self._ends.append(now)
        self._ends[-1] = now

    def add(self, thread: int, gain: int) -> None:
        gains, slot = self._gains.setdefault(thread, {}), len(self._ends) - 1
        gains[slot] = gains.get(slot, 0) + gain

    def coinciding(self, groups: list[set[int]], significance: float) -> list[set[int]]:
        """Returns, of each group's slots, those in which the job ran more often than chance explains.

        Every group, thread and number of slots is one more try, so all of them share the significance.
        """
        candidates = sorted(self._gains.values(), key=len) if groups else []  # a heartbeat comes last
        if candidates[1:]:  # each worker of a pool may have made only one connection
            candidates.insert(0, sum(map(Counter, candidates), Counter[int]()))
        found: list[set[int]] = [set() for _ in groups]
        for rank, shares in enumerate(map(self._shares, candidates), 1):
            for slots, own in zip(groups, found):
                own |= _coinciding(slots, shares, significance * _weight(rank, len(candidates)) / len(groups))
        return found

    def slot_at(self, moment: float) -> int:
        return bisect_left(self._ends, moment)

    def _shares(self, gains: dict[int, int]) -> dict[int, float]:
        ends, around = self._ends, dict[int, int]()
        for slot, gain in gains.items():
            for near in range(max(1, slot - 1), min(len(ends), slot + 2)):
                around[near] = max(around.get(near, 0), gain)
        busiest_first = sorted(around, key=lambda slot: -around[slot])
        seconds = accumulate(ends[slot] - ends[slot - 1] for slot in busiest_first)
        by_gain = {around[slot]: total for slot, total in zip(busiest_first, seconds)}
        return {slot: by_gain[gain] / max(ends[-1] - ends[0], _SLOT_SECONDS) for slot, gain in around.items()}


def _coinciding(slots: set[int], shares: dict[int, float], significance: float) -> set[int]:
    """Returns the slots that are among a thread's busiest, if chance does not explain that."""
    ranked = sorted((shares[slot], slot) for slot in slots if slot in shares)[:100]
    for count in range(len(ranked), 0, -1):
        if _poisson_tail(count, len(slots) * ranked[count - 1][0]) < significance * _weight(count, len(slots)):
            return {slot for _, slot in ranked[:count]}
    return set()


def _weight(rank: int, count: int) -> float:
    """Returns the share of one among so many tries. The first gets half or more, and all add up to 1."""
    return (count + 1) / count / (rank * (rank + 1))


def _poisson_tail(count: int, mean: float) -> float:
    """Returns the chance of at least so many events."""
    terms = accumulate(range(1, count), lambda term, k: term * mean / k, initial=math.exp(-mean))
    return max(0.0, 1 - sum(terms)) if mean < count else 1.0
