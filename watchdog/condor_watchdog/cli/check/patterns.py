"""Finds patterns that RE2 accepts, and that do not mean what their author meant."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...settings import kinds
from ...settings.common import IGNORE_PATTERN
from ...settings.patterns import Pattern
from ...settings.spec import Options, Role
from ..submit_file import Description
from .review import Review, line_for

_TOKEN = r"\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^]\\])*\]|\((?:\?P?<\w+>|\?[a-zA-Z-]*:|\?)?|."
_ORDINARY_LINES = (b"Step 12 of 300", b"loss: 0.53", b"2024-01-05 reading a file", b"OK, all is well")
_PLAIN_TEXT = r"[\w ,:;'/=%-]*"
_VALUE = r"\\[dSw]|\[|(?<!\\)\."


class Group(NamedTuple):
    opens: int  # the indexes of its tokens
    closes: int
    parent: int  # where the group around it opens, or -1


def review_patterns(description: Description, options: Options, review: Review) -> None:
    for setting in (each for each in options.values if each.kind is kinds.PATTERN and options[each]):
        pattern, counts = options[setting], setting.role is Role.LOG_COUNTER
        tokens, doubts = re.findall(_TOKEN, pattern.source, re.DOTALL), []
        if _matches_everything(pattern, counts, setting.role is Role.LOG_LINES or setting is IGNORE_PATTERN):
            doubts.append("matches every line, with an empty value" if counts else "matches every line")
        for mend in (_drop_empty_choices, _halve_backslashes, _escape_words, _escape_parentheses):
            doubts += mend(tokens)
        if counts:
            doubts += _keep_one_group(tokens)
        if doubts:
            corrected = "".join(tokens)
            lines = [line_for(setting, corrected, description)] if corrected not in ("", pattern.source) else []
            review.warn(f"{setting.name} {'; it '.join(doubts)}{'. Write:' * len(lines)}", *lines)


def _matches_everything(pattern: Pattern, counts: bool, must_be_rare: bool) -> bool:
    if counts:  # where every line is to be progress, the group must take something of it
        return pattern.groups > 0 and [each.value for each in pattern.captures(b"a line")][:1] == [b""]
    return all(map(pattern.matches, _ORDINARY_LINES if must_be_rare else (b"", b"\x01")))


def _groups(tokens: list[str]) -> list[Group]:
    """Returns the groups that capture, in RE2's order."""
    opened, groups = [-1], []
    for index, token in enumerate(tokens):
        if token.startswith("("):
            opened.append(index)
        elif token == ")" and len(opened) > 1:
            start = opened.pop()
            groups += [Group(start, index, opened[-1])] if tokens[start] == "(" or tokens[start][-1] == ">" else []
    return sorted(groups)


def _is_repeated(tokens: list[str], index: int) -> bool:
    return "".join(tokens[index + 1 : index + 2]) in ("*", "+", "?", "{")


def _drop_empty_choices(tokens: list[str]) -> Iterator[str]:
    before = len(tokens)
    has_groups = any(token.startswith("(") for token in tokens)
    while "|" in tokens[:1] + tokens[-1:]:
        tokens.pop(0 if tokens[0] == "|" else -1)
    if not has_groups:
        tokens[:] = [token for token, next_one in zip(tokens, [*tokens[1:], ""]) if not token == next_one == "|"]
    if len(tokens) < before:
        yield "has a | with nothing beside it"


def _halve_backslashes(tokens: list[str]) -> Iterator[str]:
    text = "".join(tokens)
    if re.search(r"\\\\[dswb.]", text):
        tokens[:] = re.findall(_TOKEN, text.replace("\\\\", "\\"), re.DOTALL)
        yield "has a doubled backslash, which matches a backslash"


def _escape_words(tokens: list[str]) -> Iterator[str]:
    for index, token in enumerate(tokens):
        if _is_word_in_brackets(token) and not _is_repeated(tokens, index):
            tokens[index] = f"\\[{token[1:-1]}\\]"
            yield f"has {token}, which matches any one of those letters"


def _is_word_in_brackets(token: str) -> bool:
    """Returns whether brackets hold a word, and not a choice of letters such as [Ee], [KMGT] or [ACGT]."""
    found = re.fullmatch(r"\[ *([A-Za-z]{2,})(?:[ _:]+\w*)*\]", token)
    word = found[1].lower() if found else ""
    if word in ("ok", "err", "end", "die", "oom", "dbg", "wrn", "ftl"):
        return True
    if not found or len(word) < 4 or word == "".join(sorted(word)) or len(set(found[1])) >= 2 * len(set(word)):
        return False
    return bool(re.search("[aeiou]", word) and re.search("[^aeiou]", word)) and set(word) - set("acgtun") != set()


def _escape_parentheses(tokens: list[str]) -> Iterator[str]:
    for group in _groups(tokens):
        inside = "".join(tokens[group.opens + 1 : group.closes])
        neighbours = {*tokens[max(0, group.opens - 1) : group.opens], *tokens[group.closes + 1 : group.closes + 2]}
        is_plain = tokens[group.opens] == "(" and re.fullmatch(_PLAIN_TEXT, inside)
        if is_plain and neighbours - {"|", "^", "$", "(", ")", "(?:", r"\b"} and not _is_repeated(tokens, group.closes):
            tokens[group.opens], tokens[group.closes] = "\\(", "\\)"
            yield f"has ({inside}), which matches that text only without the parentheses"


def _keep_one_group(tokens: list[str]) -> Iterator[str]:
    groups = _groups(tokens)
    outer = [each for each in groups if not any(other.opens < each.opens < other.closes for other in groups)]
    if len(outer) < 2:
        return
    values = [each for each in outer if re.search(_VALUE, "".join(tokens[each.opens : each.closes]))] or outer
    first, last = values[0], values[-1]
    for group in outer:
        is_bare = "|" not in tokens[group.opens : group.closes] and not _is_repeated(tokens, group.closes)
        tokens[group.opens], tokens[group.closes] = ("", "") if is_bare else ("(?:", ")")
    depths = [sum(each.startswith("(") - (each == ")") for each in tokens[:end]) for end in range(len(tokens))]
    has_choice = any(tokens[at] == "|" and depths[at] <= depths[first.opens] for at in range(first.opens, last.closes))
    can_span = first.parent == last.parent and not has_choice and not _is_repeated(tokens, last.closes)
    start, end = (first.opens, last.closes) if can_span else (0, len(tokens) - 1)
    tokens[start], tokens[end] = "(" + tokens[start], tokens[end] + ")"
    yield f"has {len(outer)} groups, but only the first is compared, so a change in the others is no progress"
