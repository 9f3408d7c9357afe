"""`{a,b}`, `~` and `$NAME` in a file name, as a shell reads them."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .. import limits

_VARIABLE = r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?::?-([^{}]*))?\})"
_CHOICE = r"(?<!\$)\{((?:\$\{[^{}]*\}|[^{}])*)\}"
_RANGE = r"([0-9]{1,9})\.\.([0-9]{1,9})"
_LONGEST_NAME = 4096


class Unset(Exception):
    """Its argument is the variable's name."""


def expand_braces(word: str) -> list[str]:
    """It stops just past the limit on names, however many there would be."""
    done: dict[str, None] = {}
    pending, steps = [word], 0
    while pending and len(done) <= limits.PATHS:
        word = pending.pop()
        choices = re.finditer(_CHOICE, word) if "{" in word and len(word) < _LONGEST_NAME else ()
        found = next((each for each in choices if "," in each[1] or re.fullmatch(_RANGE, each[1])), None)
        if found and (steps := steps + 1) <= 10 * limits.PATHS:
            pending += [word[: found.start()] + each + word[found.end() :] for each in _alternatives(found[1])][::-1]
        else:
            done[word] = None
    return list(done)


def _alternatives(text: str) -> list[str]:
    ends = re.fullmatch(_RANGE, text)
    if not ends:
        return [each.strip() for each in text.split(",")]
    first, last = sorted(map(int, ends.groups()))
    width = max(map(len, ends.groups())) if any(end != str(int(end)) for end in ends.groups()) else 0
    return [str(number).zfill(width) for number in range(first, min(last, first + limits.PATHS) + 1)]


def variables_in(word: str) -> list[str]:
    """`~` counts as the variable `~`, and `~bob` as `~bob`."""
    home = [word.partition("/")[0]] if word.startswith("~") else []
    return home + [bare or braced for bare, braced, _ in re.findall(_VARIABLE, word, re.ASCII)]


def expand_variables(word: str, values: Mapping[str, str]) -> str:
    """An empty variable is as bad as an unset one, since `$OUT/` would be the whole machine."""

    def value_of(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        if not values.get(name) and found[3] is None:
            raise Unset(name)
        return values.get(name) or found[3]

    first = word.partition("/")[0]
    if word.startswith("~") and first in values:
        return values[first] + re.sub(_VARIABLE, value_of, word[len(first) :], flags=re.ASCII)
    if first == "~":
        raise Unset("HOME")
    return re.sub(_VARIABLE, value_of, word, flags=re.ASCII)
