"""The signs of the latest ticks: the one way of averaging them, and a line for people on each tick."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from .. import limits
from ..probes.base import Observations
from ..probes.processes.probe import activity_of, sample_of
from ..text import clean, duration, shorten_path
from ..thresholds import SIGNS, TENTATIVE, UNEXPLAINED, Level, Sign
from .signs import signs

_POLLING_WAKES = 2
_SOURCE_CHARACTERS = 100


class Span(NamedTuple):
    seconds: float
    amounts: dict[str, float]


@dataclass(eq=False, repr=False)
class Journal:
    """Each list has the latest last."""

    lines: list[str] = field(default_factory=list)  # text, since a hundred rows of numbers would slow every tick
    recent: list[Span] = field(default_factory=list)  # the intervals of the average
    wakes: dict[str, int] = field(default_factory=dict)  # in how many intervals each thread ran since CPU or output

    def read_signs(self, seen: Observations, span: float) -> None:
        """Gives the observations their signs, the averages of those over the span, and the threads that poll."""
        seen.signs = signs(seen, span)
        latest = Span(seen.interval.seconds, {sign.name: sign.amount for sign in seen.signs if sign.amount})
        self.recent = recent = [*self.recent, latest][-limits.JOURNAL_TICKS :]
        while sum(each.seconds for each in recent[1:]) >= span:
            del recent[0]
        total = sum(each.seconds for each in recent) or 1
        for sign in seen.signs:
            seen.averages[sign.name] = sum(each.seconds / total * each.amounts.get(sign.name, 0) for each in recent)
        seen.pollers = self._find_pollers(seen)

    def note(self, stamp: str, seen: Observations, clocks: dict[str, float]) -> None:
        groups: dict[str, list[str]] = {"work": [], "life": [], "maybe": [], "too little": []}
        for sign in (each for each in seen.signs if each.amount):
            group = "maybe" if sign.name in TENTATIVE else sign.level.name.lower()
            groups[group if sign.is_above else "too little"].append(describe(sign))
        groups["clocks"] = [f"{rule} {duration(round(seconds, 1))}" for rule, seconds in clocks.items()]
        line = "; ".join(f"{group}: {', '.join(words)}" for group, words in groups.items() if words)
        self.lines = [*self.lines, f"{stamp} {line}"][-limits.JOURNAL_TICKS :]

    def _find_pollers(self, seen: Observations) -> set[int]:
        """Returns the threads that have just run, or have done so repeatedly. A loop may be slower than we tick."""
        sample, activity = sample_of(seen), activity_of(seen)
        woken = activity.woken if activity else []
        counts = Counter(self.wakes) + Counter(woken)
        is_active = any(sign.is_above and sign.name in ("CPU use", "output") for sign in seen.signs)
        alive = [] if is_active or sample is None or not counts else [str(thread.tid) for thread in sample.threads]
        self.wakes = {tid: min(counts[tid], _POLLING_WAKES) for tid in alive if tid in counts}
        return {*map(int, woken), *(int(tid) for tid, count in self.wakes.items() if count >= _POLLING_WAKES)}


def sustained(seen: Observations) -> list[Sign]:
    """Returns each sign with the lesser of its latest amount and its average. Above its threshold, it counts."""
    return [sign._replace(amount=min(sign.amount, seen.averages[sign.name])) for sign in seen.signs]


def above(found: list[Sign], level: Level) -> list[Sign]:
    return [sign for sign in found if sign.is_above and sign.level >= level and sign.name not in TENTATIVE]


def shows_beside_cpu(seen: Observations, level: Level) -> bool:
    """Returns whether the latest interval had a sign that a busy hang does not give."""
    may_write = any(sign.amount for sign in seen.signs if sign.name == UNEXPLAINED)
    return may_write or any(not SIGNS[sign.name].is_cpu for sign in above(seen.signs, level))


def is_in_doubt(seen: Observations, level: Level) -> bool:
    """Returns whether a sign is above its threshold either in the latest interval or on average."""
    return bool(above(seen.signs + [sign._replace(amount=seen.averages[sign.name]) for sign in seen.signs], level))


def in_words(sign: Sign) -> str:
    """Returns the sign and its source as public text, with no amount."""
    source = shorten_path(clean(sign.source), _SOURCE_CHARACTERS)
    return f"{sign.name} {SIGNS[sign.name].preposition} {source}" if source and sign.name in SIGNS else sign.name


def describe(sign: Sign) -> str:
    """Returns the sign and its source, with its amount and threshold if it has a unit."""
    amounts = [f"{each:.0f}" if each >= 10 else f"{each:.2g}" for each in (sign.amount, sign.threshold) if each]
    unit = SIGNS[sign.name].unit
    return f"{in_words(sign)} ({' of '.join(amounts)} {unit})" if unit else in_words(sign)
