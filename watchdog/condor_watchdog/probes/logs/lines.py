"""Applies the job's patterns to what it has logged."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ... import limits
from ...masking import mask_secrets
from ...settings.common import IGNORE_PATTERN, LOG_LINES, START_PATTERN
from ...settings.patterns import Match, Pattern
from ...settings.setting import Options, Role
from ...text import shorten
from .counters import Counters, public_value
from .news import LogMemory, LogNews, Matches
from .tidying import tidy

_REPEATS = 3
_TAIL_CHARACTERS = 300
_TAIL_LINE_BYTES = 4 * _TAIL_CHARACTERS
_TAIL_BYTES = 128 * 1024
_COUNTER_TAIL_BYTES = 32 * 1024
_FROZEN_VALUES = 5


class Scanner:
    def __init__(self, options: Options, memory: LogMemory) -> None:
        self.news = LogNews()
        self.tail = memory.tail
        self._counters = Counters(memory.values, memory.counters)
        self._skipped: list[tuple[str, bytes, int]] = []  # the latest blocks whose counters were not followed
        self._patterns: dict[str, Pattern] = options.with_role(Role.LOG_LINES)
        self._counter: Pattern | None = options.one_with_role(Role.LOG_COUNTER)
        self._start, self._ignore = options[START_PATTERN], options[IGNORE_PATTERN]
        self._tail_length = max(min(options[LOG_LINES], limits.LOG_LINES), _REPEATS if self._counter else 0)

    def feed(self, log: str, raw: bytes, whole: bool = True) -> None:
        """`whole` is false for a line that has lost its end, or not got it yet."""
        block, news = tidy(raw), self.news
        last_matches = []
        for name, pattern in self._patterns.items():
            if first := self._first(pattern, block):
                last_matches.append(self._last(pattern, block, first))
                earliest = news.matches[name].first if name in news.matches else first.excerpt()
                news.matches[name] = Matches(earliest, last_matches[-1].excerpt())
        if last_matches:
            news.match = max(last_matches, key=lambda match: match.position).excerpt()
        if self._start and not news.started:
            news.started = self._first(self._start, block) is not None
        if whole and self._counter:
            self._follow_progress(self._counter, log, block)
        if whole and self._tail_length:
            self.tail = (self.tail + self.last_lines(block))[-self._tail_length :]

    def last_lines(self, block: bytes) -> list[str]:
        lines: list[str] = []
        for line in reversed(block[block.rfind(b"\n", 0, max(0, len(block) - _TAIL_BYTES)) + 1 :].split(b"\n")):
            if len(lines) == self._tail_length:
                break
            if line.strip() and not self._is_ignored(line):
                lines.append(shorten(mask_secrets(line[:_TAIL_LINE_BYTES].decode(errors="ignore")), _TAIL_CHARACTERS))
        return lines[::-1]

    def repeated_line(self) -> str | None:
        """The last line, if those before it differ from it in their numbers only."""
        latest = self.tail[-_REPEATS:]
        alike = len(latest) == _REPEATS and len({re.sub("[0-9]+", "", line) for line in latest}) == 1
        return latest[-1] if alike else None

    def note_growth(self, raw: bytes) -> None:
        """Of a line that has got longer and not ended, as a row of dots does."""
        if self._counter and (match := self._first(self._counter, tidy(raw))):
            self.news.progressed = True
            self.news.progress_line = self.news.progress_line or match.excerpt()

    def finish_log(self) -> None:
        """Once there is progress only each counter's last value matters, and that is near the end."""
        for log, block, last in self._skipped:
            start = block.rfind(b"\n", 0, max(0, last - _COUNTER_TAIL_BYTES)) + 1
            for match in self._matches(self._counter, block, start) if self._counter else []:
                self._note_values(log, match)
        self._skipped = []

    def _follow_progress(self, pattern: Pattern, log: str, block: bytes) -> None:
        last = None
        for last in self._matches(pattern, block):
            if self.news.progressed or not pattern.groups or self._note_values(log, last):
                self.news.progressed = True
                last = self._last(pattern, block, last)
                self._skipped = [*self._skipped[-1:], (log, block, last.position)] if pattern.groups else []
                break
        if last:
            self.news.progress_line = last.excerpt()

    def _note_values(self, log: str, match: Match) -> bool:
        """Whether any counter in the line has moved."""
        news, moved = self.news, False
        for capture in self._counter.captures(match.line) if self._counter else []:
            moved |= self._counters.moves(log, capture)
            news.progress_value = public_value(capture)
            if news.progress_value not in news.frozen_values and len(news.frozen_values) < _FROZEN_VALUES:
                news.frozen_values.append(news.progress_value)
        return moved

    def _is_ignored(self, line: bytes) -> bool:
        return self._ignore is not None and self._ignore.matches(line)

    def _matches(self, pattern: Pattern, block: bytes, start: int = 0) -> Iterator[Match]:
        return (match for match in pattern.search(block, start) if not self._is_ignored(match.line))

    def _first(self, pattern: Pattern, block: bytes) -> Match | None:
        return next(self._matches(pattern, block), None)

    def _last(self, pattern: Pattern, block: bytes, known: Match) -> Match:
        """Looks at ever longer ends of the block, so that a million matches cost no more than a few."""
        reach = 512
        while True:
            start = max(known.position, block.rfind(b"\n", 0, max(0, len(block) - reach)) + 1)
            last = None
            for last in self._matches(pattern, block, start):  # noqa: B007
                pass
            if last or start == known.position:
                return last or known
            reach *= 8
