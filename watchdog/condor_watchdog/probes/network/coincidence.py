"""Tells whether connections have carried their data just when a thread ran, more often than chance would have it."""

from __future__ import annotations

import math
from bisect import bisect_left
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

    def shares(self) -> list[dict[int, float]]:
        """Returns for each thread, by slot, the share of the time in which it was as busy as around that slot."""
        return [self._shares(gains) for gains in self._gains.values()]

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


def coinciding(slots: list[int], shares: dict[int, float], significance: float) -> list[int]:
    """Returns the indexes of the events that fall into a thread's busiest slots, if chance does not explain them."""
    ranked = sorted((shares[slot], index) for index, slot in enumerate(slots) if slot in shares)[:100]
    chances = [_poisson_tail(count, len(slots) * share) for count, (share, _) in enumerate(ranked, 1)]
    if not chances or min(chances) >= significance:
        return []
    return [index for _, index in ranked[: chances.index(min(chances)) + 1]]


def _poisson_tail(count: int, mean: float) -> float:
    """Returns the chance of at least so many events."""
    terms = accumulate(range(1, count), lambda term, k: term * mean / k, initial=math.exp(-mean))
    return max(0.0, 1 - sum(terms)) if mean < count else 1.0
