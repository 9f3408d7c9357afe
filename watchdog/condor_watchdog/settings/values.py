"""Turns the value of a setting into what the rules use. A ValueError's message completes "NAME = VALUE ..."."""

from __future__ import annotations

import re

_UNITS = {
    name: seconds
    for seconds, names in (
        (1, "s sec secs second seconds"),
        (60, "m min mins minute minutes"),
        (3600, "h hr hrs hour hours"),
        (86400, "d day days"),
        (604800, "w week weeks"),
    )
    for name in names.split()
}
_LONGEST_SECONDS = 1e10
_NO_DURATION = 'is no duration: write seconds, or "90s", "30m", "1h30m" or "01:30:00"'


def _number(value: object) -> float | None:
    """Returns the value as a number, if it is one. Submit commands and flags bring numbers as text."""
    if isinstance(value, str):
        digits = value.strip().removeprefix("-").replace(".", "", 1)
        return float(value) if digits.isascii() and digits.isdigit() else None
    if isinstance(value, (int, float)) and not isinstance(value, bool) and value == value:
        return float(value)
    return None


def duration(value: object) -> float:
    seconds = _number(value)
    if seconds is None:
        if not isinstance(value, str) or not value.isascii() or len(value) > 100:
            raise ValueError(_NO_DURATION)
        seconds = _clock_time(value.strip()) if ":" in value else _with_units(value.lower())
    if seconds < 0:
        raise ValueError("is negative")
    if seconds > _LONGEST_SECONDS:
        raise ValueError("is too long")
    return seconds


def _clock_time(text: str) -> float:
    parts = text.split(":")
    if not all(part.isdigit() for part in parts) or len(parts) > 3:
        raise ValueError(_NO_DURATION)
    if len(parts) == 2:
        raise ValueError('could be hours or minutes: write "1h30m", "1m30s" or "01:30:00"')
    hours, minutes, seconds = map(int, parts)
    if minutes > 59 or seconds > 59:
        raise ValueError("has more than 59 minutes or seconds")
    return float(hours * 3600 + minutes * 60 + seconds)


def _with_units(text: str) -> float:
    *parts, rest = re.split("([a-z]+)", text)
    if rest.strip() or not parts:
        raise ValueError(_NO_DURATION)
    total = 0.0
    for digits, unit in zip(parts[::2], parts[1::2]):
        count = _number(digits)
        if count is None or unit not in _UNITS:
            raise ValueError(_NO_DURATION)
        if count < 0:
            raise ValueError("is negative")
        total += count * _UNITS[unit]
    return total


def timeout(value: object) -> float:
    seconds = duration(value)
    if seconds == 0:
        raise ValueError("must be more than 0")
    return seconds


def cores(value: object) -> float:
    number = _number(value)
    if number is None or not 0 < number < 1e6:
        raise ValueError("must be a number of cores above 0, such as 0.05")
    return number


def count(value: object) -> int:
    number = _number(value)
    if number is None or not 0 <= number < 1e9 or number % 1:
        raise ValueError("must be a whole number, 0 or more")
    return int(number)


def flag(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "false", "1", "0"):
        raise ValueError("must be true or false")
    return word in ("true", "1")


def one_of(value: object, *choices: str) -> str:
    word = value.strip().lower() if isinstance(value, str) else ""
    if word not in choices:
        raise ValueError("must be " + " or ".join(f'"{choice}"' for choice in choices))
    return word
