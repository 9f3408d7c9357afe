"""The post-mortem's account of the signs: the last work, and how near each sign has come since."""

from __future__ import annotations

from ..rules.sign_clock import SignClock
from ..signs.journal import describe, in_words
from ..text import rounded_duration
from ..thresholds import SIGNS

_BAR = 10


def describe_clock(clock: SignClock) -> list[str]:
    lines = [f"Last work: {in_words(clock.last) if clock.last else 'none was seen'}"]
    if clock.seconds:
        lines.append(f"The most of each sign in the {rounded_duration(clock.seconds)} since, against its threshold:")
        for sign in (clock.period.peaks[name] for name in SIGNS if name in clock.period.peaks):
            filled = _BAR if sign.amount >= sign.threshold else int(_BAR * sign.amount / (sign.threshold or 1))
            lines.append(f"  [{'#' * filled:{_BAR}}] {sign.level.name.lower()}  {describe(sign)}")
        lines.append(f"  none of any {'other ' * bool(clock.period.peaks)}sign")
    return lines
