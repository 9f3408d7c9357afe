"""Splits a setting into file names, however they were typed. A ValueError's message completes "NAME = VALUE ..."."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .. import limits
from .expansion import expand_braces

_TYPOGRAPHIC = str.maketrans("\u201c\u201d\u201e\u2018\u2019", '"""\'\'')
# A quote opens only at the start of a word, so that bob's.log is a name. One may close early, as in "$HOME"/out.
_QUOTED = r"""(?:"(?P<double>[^"]+)"|'(?P<single>[^']+)')(?P<tail>[/.*][^\s,;"']*)?(?![^\s,;])"""
_BARE = r"""(?P<bare>(?:\\ |\{[^{}"]*\}|[^\s;"'])(?:\\ |\{[^{}"]*\}|[^\s;])*)"""
_PIECE = r"""(?<![^\s,;{[(])(?:"[^"]*"|'[^']*')(?![^\s,;}\])/.*])|."""
_PLAIN = set("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-+/*?")
_BROKEN = "has a quote or a brace without its partner: write a.dat, b.dat"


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
    """Whether the text of an ad is `"a", "b"` or `"a" "b"`. ClassAds refuse the first, and join the second."""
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
    """What stands between the commas, but for those within quotes or brackets that close."""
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
