"""`check --log`: tries a job's patterns on a real log, with the reader that a tick uses."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import Any

from ...probes.logs.reader import blocks_of_stream, tidy
from ...probes.logs.scanner import Counters, public_value
from ...settings import kinds
from ...settings.common import IGNORE_PATTERN, START_PATTERN
from ...settings.patterns import Match, Pattern
from ...settings.spec import Options, Role, Setting
from ...text import error_text, shorten
from ..terminal import CommandError
from .review import Review

_SHOWN = 3  # at either end
_MOST_SETS = 5
_PACKED = (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"PK\x03\x04")


class _Ends:
    """The first and the last of many."""

    def __init__(self, shown: int) -> None:
        self.count = 0
        self._shown = shown
        self._first: list[str] = []
        self._last: deque[str] = deque(maxlen=shown)

    def add(self, text: str) -> None:
        self.count += 1
        (self._first if self.count <= self._shown else self._last).append(text)

    def texts(self) -> list[str]:
        return [*self._first, *(["..."] if self.count > 2 * self._shown else []), *self._last]


class _Tally:
    def __init__(self, setting: Setting[Any], pattern: Pattern) -> None:
        self.setting, self.pattern = setting, pattern
        self.has_values = setting.role is Role.LOG_COUNTER and pattern.groups > 0
        self.lines, self.values = _Ends(_SHOWN), _Ends(2 * _SHOWN)
        self.first_line = 0
        self._counters = Counters({}, {})

    def add(self, number: int, match: Match) -> None:
        self.first_line = self.first_line or number
        self.lines.add(f"{number}: {shorten(match.excerpt(), 200)}")
        for capture in self.pattern.captures(match.line) if self.has_values else ():
            if self._counters.moves("", capture):
                self.values.add(shorten(public_value(capture), 40))


def try_patterns(path: str, all_options: list[Options]) -> Review:
    review, by_sources = Review(), {}
    for options in all_options:
        patterns = {key: it for key, it in options.values.items() if key.kind is kinds.PATTERN and it}
        tallies = [_Tally(setting, pattern) for setting, pattern in patterns.items() if setting.role is not Role.CALLS]
        sources = frozenset((each.setting, each.pattern.source) for each in tallies)
        by_sources[sources] = tallies, options[IGNORE_PATTERN]
    sets = [each for each in by_sources.values() if each[0]]
    for tallies, ignore in sets[:_MOST_SETS]:
        count = _read(path, tallies, ignore)
        review.words.append(f"In {path}, of {_lines(count)}:")
        for tally in tallies:
            _tell(tally, path, count, review)
    if len(sets) > _MOST_SETS:
        review.warn(f"the patterns of {len(sets) - _MOST_SETS} more kinds of job were not tried on {path}")
    elif not sets:
        next(_blocks(path), None)
        review.warn(f"no pattern reads the logs, so none was tried on {path}")
    return review


def _read(path: str, tallies: list[_Tally], ignore: Pattern | None) -> int:
    count = 0
    for raw in _blocks(path):
        raw = raw.replace(b"\0", b"").replace(b"\r\n", b"\n")
        # Where a progress bar has lines within a line, the numbers stay those that an editor shows.
        for piece in raw.removesuffix(b"\n").split(b"\n") if b"\r" in raw or b"\b" in raw else [raw]:
            block = tidy(piece)
            for tally in tallies:
                number, position = count + 1, 0
                for match in tally.pattern.search(block):
                    if piece is raw:
                        number, position = number + block.count(b"\n", position, match.position), match.position
                    if tally.pattern is ignore or not (ignore and ignore.matches(match.line)):
                        tally.add(number, match)
            count += block.count(b"\n") if piece is raw else 1
    return count


def _blocks(path: str) -> Iterator[bytes]:
    try:
        with open(path, "rb") as file:
            if file.peek(8).startswith(_PACKED):
                raise CommandError(f"{path} is compressed: unpack it first")
            yield from blocks_of_stream(file)
    except OSError as error:
        raise CommandError(f"{path}: {error_text(error)}") from None


def _tell(tally: _Tally, path: str, count: int, review: Review) -> None:
    name, matched = tally.setting.name, tally.lines.count
    review.words.append(f'  {name} "{tally.pattern.source}" matches {_lines(matched)}{":" if matched else "."}')
    review.words += [f"    {text}" for text in tally.lines.texts()]
    if tally.values.count:
        changes = f"{tally.values.count - 1:,} change{'' if tally.values.count == 2 else 's'}"
        review.words.append(f"    Its values, with {changes}: {', '.join(tally.values.texts())}")
    if tally.setting.role is Role.LOG_COUNTER and not matched:
        review.warn(f"{name} matches no line of {path}, so such a job would be called stuck")
    elif tally.has_values and matched > 1 and tally.values.count == 1:
        review.warn(f"{name} gives one value throughout {path}, so such a job would be called stuck")
    elif tally.setting is START_PATTERN and not matched:
        review.warn(f"{name} matches no line of {path}, so it would start no clock")
    elif tally.setting.role is Role.LOG_LINES and matched and count - tally.first_line > 100:
        review.warn(
            f"{name} matches line {tally.first_line} of {path}, and the job went on for "
            f"{_lines(count - tally.first_line)}: it might have been called stuck there"
        )


def _lines(count: int) -> str:
    return f"{count:,} line{'' if count == 1 else 's'}" if count else "no line"
