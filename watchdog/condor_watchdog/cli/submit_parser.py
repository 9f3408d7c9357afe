"""Has HTCondor's parser read a whole submit file. Left alone, it stops at the first queue statement."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from ..text import shorten
from . import bindings
from .terminal import CommandError

_QUEUE = re.compile(r"\s*queue(\s+(?!\s*=)|$)", re.IGNORECASE)
_MAY_SET_A_POLICY = re.compile(r"\s*((\+|my\.)?periodic|include\b|use\b)", re.IGNORECASE)
_OPENS, _CLOSES = re.compile(r"\s*if\s+[^=\s]", re.IGNORECASE), re.compile(r"\s*endif\s*$", re.IGNORECASE)
_MANY_VALUES = 100


class Queue(NamedTuple):
    """A queue statement, and what holds there."""

    submit: Any
    line: int  # 0 if the file has none
    written: dict[str, str]  # with macros unexpanded
    replaced: list[tuple[str, str]]  # policies that a later line has overwritten before any job got them


@cache
def plain_name(command: str) -> str:
    """Returns one name for `periodic_hold`, `PeriodicHold` and `+PeriodicHold`."""
    return command.lower().removeprefix("my.").removeprefix("+").replace("_", "")


def queues(
    lines: list[str], path: str, before: dict[str, str], after: dict[str, str], matters: Callable[[str], bool]
) -> Iterator[Queue]:
    """Yields each queue statement. What was read is carried on as its values, so that the time grows linearly."""
    parser = _Parser(path, before)
    unused: dict[str, str] = {}  # the policies set since the last queue statement
    policies: dict[str, str] = {}
    replaced: list[tuple[str, str]] = []
    queued = False
    last_uses = cache(lambda: _last_uses([*lines, *after.values()]))
    for number, statement in _statements(lines):
        if _QUEUE.match(statement[0]):
            if len(parser.settle()) > _MANY_VALUES and last_uses():  # as where each job has variables of its own
                parser.keep_only(
                    {name for name in parser.values if matters(name) or last_uses().get(name.lower(), 0) >= number}
                )
            submit = parser.parse([(number, line) for line in [*_as_lines(after), *statement]])
            yield Queue(submit, number, _values(submit), list(replaced))
            queued, unused, replaced = True, {}, []
            continue
        parser.add(number, statement)
        if _MAY_SET_A_POLICY.match(statement[0]):
            for name, text in parser.settle().items():
                key = plain_name(name)
                if key.startswith("periodic") and policies.get(name.lower()) != text:
                    replaced += [(key, unused[key])] if key in unused else []
                    policies[name.lower()] = unused[key] = text
    submit = parser.parse([(len(lines), line) for line in _as_lines(after)])
    if not queued:
        yield Queue(submit, 0, _values(submit), replaced)


def settings_and_queues(lines: list[str]) -> tuple[list[tuple[int, str]], list[int]]:
    """Returns the line and the name of each of our settings, and the line of each queue statement."""
    statements = [(number, statement[0]) for number, statement in _statements(lines)]
    settings = ((number, re.match(r"(?i)\s*(?:\+|my\.)?(watchdog\w*)\s*=", line)) for number, line in statements)
    queue_lines = [number for number, line in statements if _QUEUE.match(line)]
    return [(number, found[1]) for number, found in settings if found], queue_lines


def _last_uses(lines: list[str]) -> dict[str, int]:
    """Returns the last line that has each word. Empty where a name may come from elsewhere, or be put together."""
    if any(re.search(r"(?i)^\s*(include|use)\b.*:|\$\w*\([^)]*\$", line) for line in lines):
        return {}
    return {word: number for number, line in enumerate(lines, 1) for word in re.findall(r"[\w.]+", line.lower())}


def _statements(lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Yields each statement with the number of its first line."""
    index = 0
    while index < len(lines):
        line, end = lines[index], index + 1
        block = re.fullmatch(r"\s*[^#\s]+\s*@=(\w+)\s*", line)
        closer = f"@{block[1]}" if block else ")" if _QUEUE.match(line) and line.count("(") > line.count(")") else ""
        while end < len(lines) and (
            not lines[end - 1].lstrip().startswith(closer) if closer else _goes_on(lines, index, end - 1)
        ):
            end += 1
        if line.strip():
            yield index + 1, lines[index:end]
        index = end


def _goes_on(lines: list[str], first: int, index: int) -> bool:
    """Returns whether the statement goes on. A comment does not, but within a statement it ends nothing either."""
    return index > first if lines[index].lstrip().startswith("#") else lines[index].rstrip().endswith("\\")


class _Parser:
    def __init__(self, path: str, values: dict[str, str]) -> None:
        self._htcondor = bindings.without_config()
        self._path = path
        self.values = values
        self._pending: list[tuple[int, str]] = []  # lines since those values, each with its number
        self._depth = 0  # of open conditions

    def add(self, number: int, statement: list[str]) -> None:
        self._pending += enumerate(statement, number)
        self._depth += bool(_OPENS.match(statement[0])) - bool(_CLOSES.match(statement[0]))

    def settle(self) -> dict[str, str]:
        values = _values(self.parse([])) if self._pending else self.values
        if not self._depth:
            self.values, self._pending = values, []
        return values

    def keep_only(self, names: set[str]) -> None:
        """Forgets all but these names and what their values use."""
        by_word = {name.lower(): name for name in self.values}
        kept = list(names)
        for name in kept:
            used = {by_word.get(word) for word in re.findall(r"[\w.]+", self.values[name].lower())}
            kept += [each for each in used if each and each not in kept]
        if not self._pending:
            self.values = {name: text for name, text in self.values.items() if name in kept}

    def parse(self, last: list[tuple[int, str]]) -> Any:
        lines = self._pending + last
        submit = self._attempt(lines)
        if submit is None:
            good, bad = 0, len(lines)
            while bad - good > 1:
                middle = (good + bad) // 2
                good, bad = (good, middle) if self._attempt(lines[:middle]) is None else (middle, bad)
            number, line = lines[bad - 1] if lines else (1, "")
            odd = re.search(r"[^\S \t]|[\x1b\u200b\ufeff]", line)
            why = f", which has the invisible character U+{ord(odd[0]):04X}" if odd else ""
            raise CommandError(
                f"{self._path} line {number}: HTCondor cannot read this{why}: {shorten(line.strip(), 100)}"
            )
        return submit

    def _attempt(self, lines: list[tuple[int, str]]) -> Any:
        text = "\n".join([*_as_lines(self.values), *(line for _, line in lines)]) + "\n\n"
        for open_conditions in range(self._depth + 4):  # a queue statement may stand inside an `if`
            try:
                return self._htcondor.Submit(text + "endif\n" * open_conditions)
            except (ValueError, RuntimeError, self._htcondor.HTCondorException):
                continue
        return None


def _values(submit: Any) -> dict[str, str]:
    return {name: submit.get(name, "") for name in submit.keys()}  # noqa: SIM118


def _as_lines(values: dict[str, str]) -> list[str]:
    return [
        f"{name} @=watchdog\n{text}\n@watchdog" if "\n" in text or text.endswith("\\") else f"{name} = {text}"
        for name, text in values.items()
    ]
