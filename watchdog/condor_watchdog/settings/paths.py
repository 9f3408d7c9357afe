"""Splits a setting into file names, however they were typed, and expands `{a,b}`, `~` and `$NAME` as a shell does.

A ValueError's message completes "NAME = VALUE ...".
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from .. import limits

_VARIABLE = r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?::?-([^{}]*))?\})"
_CHOICE = r"(?<!\$)\{((?:\$\{[^{}]*\}|[^{}])*)\}"
_RANGE = r"([0-9]{1,9})\.\.([0-9]{1,9})"
_LONGEST_NAME = 4096
_TYPOGRAPHIC = str.maketrans("\u201c\u201d\u201e\u2018\u2019", '"""\'\'')
# A quote opens only at the start of a word, so that bob's.log is a name. One may close early, as in "$HOME"/out.
_QUOTED = r"""(?:"(?P<double>[^"]+)"|'(?P<single>[^']+)')(?P<tail>[/.*][^\s,;"']*)?(?![^\s,;])"""
_BARE = r"""(?P<bare>(?:\\ |\{[^{}"]*\}|[^\s;"'])(?:\\ |\{[^{}"]*\}|[^\s;])*)"""
_PIECE = r"""(?<![^\s,;{[(])(?:"[^"]*"|'[^']*')(?![^\s,;}\])/.*])|."""
_PLAIN = set("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-+/*?")
_BROKEN = "has a quote or a brace without its partner: write a.dat, b.dat"


class Unset(Exception):
    """A variable has no value. The argument is its name."""


def expand_braces(word: str) -> list[str]:
    """Returns the names that a word stands for. It stops just past the limit, however many there would be."""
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
    """Returns a word's variables. `~` counts as the variable `~`, and `~bob` as `~bob`."""
    home = [word.partition("/")[0]] if word.startswith("~") else []
    return home + [bare or braced for bare, braced, _ in re.findall(_VARIABLE, word, re.ASCII)]


def expand_variables(word: str, values: Mapping[str, str]) -> str:
    """Returns the word expanded. An empty variable is as bad as an unset one: `$OUT/` would be the whole machine."""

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


class Name(str):
    """A name as it was typed. Only where no file has that very name does it stand for its `words`."""

    words: tuple[str, ...] = ()


def path(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError("must be a file name in quotes")
    return value


def paths(value: object) -> list[str]:
    if isinstance(value, str):
        value = _names_in_text(value)
    if not isinstance(value, list) or not value:
        raise ValueError("must name files, as a list or a comma-separated string")
    try:
        names = list(dict.fromkeys(map(path, value)))
    except ValueError:
        raise ValueError("must list file names, each in quotes") from None
    count = 0
    for word in (word for name in names for word in words_of(name)):
        if (count := count + len(expand_braces(word))) > limits.PATHS:
            raise ValueError(f"has more than {limits.PATHS} names: use a folder or a glob")
    return names


def words_of(name: str) -> tuple[str, ...]:
    return (name.words if isinstance(name, Name) else ()) or (name,)


def is_row_of_strings(text: str) -> bool:
    """Returns whether the text of an ad is `"a", "b"` or `"a" "b"`. ClassAds refuse the first, and join the second."""
    return text.count('"') > 2 and re.fullmatch(r'"[^"]+"(?:[\s,]+"[^"]+")+[\s,]*', text) is not None


def _names_in_text(text: str) -> list[str]:
    items = [item.strip() for item in text.split(",")]
    if all(set(item) <= _PLAIN for item in items):  # as most are, and they need none of the patterns compiled
        return [item for item in items if item]
    text = text.replace('\\"', '"')
    if re.search("(?<![^\\s,{[(])[\u201c\u201e\u2018]", text):
        text = text.translate(_TYPOGRAPHIC)
    try:
        return list(_names(text))
    except ValueError:
        if '"' not in text:
            raise
    # condor_submit takes a plain command's first and last quote away, so that "a", "b" arrives as a", "b.
    return list(_names(f'"{text}"'))


def _names(text: str, may_be_list: bool = True) -> Iterator[str]:
    for item in _items(text):
        is_enclosed = re.fullmatch(r"\{(?:[^{}]|\{[^{}]*\})*\}|\[[^][]*\]|\([^()]*\)", item)
        if is_enclosed and may_be_list and re.search(r"""^.\s*(["']|.$)|,""", item):
            yield from _names(item[1:-1], may_be_list=False)
        elif item[0] in "\"'":
            yield from _words(item)
        elif _is_left_open(item):
            raise ValueError(_BROKEN)
        else:
            name = Name(item)
            is_list = is_enclosed and item[0] == "{" and not re.fullmatch(r".\d+\.\.\d+.", item)
            try:
                name.words = tuple(_words(item[1:-1] if is_list else item))
            except ValueError:
                if '"' in item:
                    raise
            yield name


def _is_left_open(item: str) -> bool:
    odd_quote = item.count('"') % 2 and re.search(r'[\s{[(]"|"($|[\s}\])])', item)  # one within a word may be meant
    return bool(odd_quote) or (item[0] == "{" and "}" not in item)


def _items(text: str) -> list[str]:
    """Returns what stands between the commas, but for those within quotes or brackets that close."""
    pieces = re.findall(_PIECE, text, re.DOTALL)
    commas: list[int] = []
    opened: list[tuple[str, int]] = []  # the closing bracket, and how many commas came before
    for index, piece in enumerate(pieces):
        if piece == ",":
            commas.append(index)
        elif piece in ("{", "[", "("):
            opened.append(("}])"["{[(".index(piece)], len(commas)))
        elif opened and piece == opened[-1][0]:
            del commas[opened.pop()[1] :]
    edges = [-1, *commas, len(pieces)]
    return [item for start, end in zip(edges, edges[1:]) if (item := "".join(pieces[start + 1 : end]).strip())]


def _words(item: str) -> Iterator[str]:
    for found in re.finditer(rf"{_QUOTED}|{_BARE}|[^\s;]", item):
        if found["bare"]:
            yield found["bare"].replace("\\ ", " ").replace('"', "")
        elif quoted := found["double"] or found["single"]:
            yield quoted + (found["tail"] or "")
        else:
            raise ValueError(_BROKEN)
