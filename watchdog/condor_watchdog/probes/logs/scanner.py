"""Applies the job's patterns to what it has logged, and follows the counters that they capture."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Optional
from zlib import crc32

from ... import limits
from ...masking import MASK, mask_secrets, mask_value
from ...settings.common import IGNORE_PATTERN, LOG_LINES, START_PATTERN
from ...settings.patterns import Capture, Match, Pattern
from ...settings.spec import Options, Role
from ...text import shorten
from .reader import Cursor, tidy

_VALUE_CHARACTERS = 1000
_LABEL_BYTES = 300
# A clock time in a label says nothing of whose counter follows, nor does a bar, which fills again in each epoch.
_NO_PART_OF_A_LABEL = (
    rb"(?s)\d{2,4}[-/]\d\d[-/]\d{2,4}|\d+(?::\d\d){1,2}(?:[.,]\d+)?|\b\d{10}(?:\.\d+|\d{3})?\b"
    rb"|[\d.]+ ?%|\|(?:[ #\d]|\xe2\x96.)+\||\[[ =>#.-]+\]|\xe2[\x94\x95].| +"
)
_REPEATS = 3
_TAIL_CHARACTERS = 300
_TAIL_LINE_BYTES = 4 * _TAIL_CHARACTERS
_TAIL_BYTES = 128 * 1024
_COUNTER_TAIL_BYTES = 32 * 1024
_FROZEN_VALUES = 5


class Matches(NamedTuple):
    first: str
    last: str


@dataclass(eq=False, repr=False)
class LogReading:
    """What the job has logged since the last tick."""

    grew: bool = False
    matches: dict[str, Matches] = field(default_factory=dict)  # by the name of the pattern's setting
    match: Optional[str] = None  # the last of all those
    started: bool = False
    progressed: bool = False
    progress_line: Optional[str] = None
    progress_value: Optional[str] = None
    frozen_values: list[str] = field(default_factory=list)  # the first few that were printed again
    latest_value: Optional[str] = None  # also from an earlier tick
    repeated_line: Optional[str] = None  # the logs end in this line, over and over
    last_lines: list[str] = field(default_factory=list)
    unavailable: str = ""
    unread_output: str = ""  # where the job may print without our seeing it
    is_streamed: bool = False
    stays_missing: bool = False
    found: int = 0  # how many logs there are
    readable: bool = True  # false where no log at all could be read


@dataclass(eq=False, repr=False)
class LogState:
    """Where each log has been read to."""

    cursors: list[Cursor] = field(default_factory=list)
    values: dict[str, str] = field(default_factory=dict)  # the latest progress value of each log, the newest last
    counters: dict[str, int] = field(default_factory=dict)
    missing_ticks: int = 0  # for how many ticks a log has not been found, up to a few
    tail: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)  # last lines without their end
    looked: bool = False  # with the job running, so that any log not known by now came later
    run_started: Optional[float] = None  # epoch time of the run's first process


def has_log_pattern(options: Options) -> bool:
    return options[START_PATTERN] is not None or any(map(options.with_role, (Role.LOG_LINES, Role.LOG_COUNTER)))


def reads_logs(options: Options) -> bool:
    return has_log_pattern(options) or options[LOG_LINES] > 0


class Counters:
    def __init__(self, latest: dict[str, str], by_label: dict[str, int]) -> None:
        """Both are kept up to date: each log's latest value, and a digest of each counter's. The newest come last."""
        self._latest = latest
        self._by_label = by_label

    def moves(self, log: str, capture: Capture) -> bool:
        """Returns whether it differs from its counter's last value; or, where its label is new, from the log's last."""
        value = public_value(capture)
        label = re.sub(_NO_PART_OF_A_LABEL, b"", capture.before[-_LABEL_BYTES:])
        key, digest = f"{crc32(label, crc32(log.encode(errors='replace'))):x}", crc32(_value_of(capture).encode())
        own, previous = self._by_label.pop(key, None), self._latest.pop(log, None)
        self._by_label[key], self._latest[log] = digest, value
        if len(self._by_label) > limits.COUNTERS:
            del self._by_label[next(iter(self._by_label))]
        return (value != previous or MASK in value) if own is None else digest != own


def _value_of(capture: Capture) -> str:
    return capture.value.decode(errors="replace")[:_VALUE_CHARACTERS]


def public_value(capture: Capture) -> str:
    """Returns a captured value, masked. A number stays, since it is the count that the user has asked for."""
    value = _value_of(capture)
    is_number = value.strip().replace(".", "", 1).isdecimal()
    return value if is_number else mask_value(value, capture.before.decode(errors="replace"))


class Scanner:
    def __init__(self, options: Options, memory: LogState) -> None:
        self.reading = LogReading()
        self.tail = memory.tail
        self._counters = Counters(memory.values, memory.counters)
        self._skipped: list[tuple[str, bytes, int]] = []  # the latest blocks whose counters were not followed
        self._patterns: dict[str, Pattern] = options.with_role(Role.LOG_LINES)
        self._counter: Pattern | None = options.one_with_role(Role.LOG_COUNTER)
        self._start, self._ignore = options[START_PATTERN], options[IGNORE_PATTERN]
        self._tail_length = max(min(options[LOG_LINES], limits.LOG_LINES), _REPEATS if self._counter else 0)

    def feed(self, log: str, raw: bytes, whole: bool = True) -> None:
        """`whole` is false for a line that has lost its end, or not got it yet."""
        block, reading = tidy(raw), self.reading
        last_matches = []
        for name, pattern in self._patterns.items():
            if first := self._first(pattern, block):
                last_matches.append(self._last(pattern, block, first))
                earliest = reading.matches[name].first if name in reading.matches else first.excerpt()
                reading.matches[name] = Matches(earliest, last_matches[-1].excerpt())
        if last_matches:
            reading.match = max(last_matches, key=lambda match: match.position).excerpt()
        if self._start and not reading.started:
            reading.started = self._first(self._start, block) is not None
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
        """Returns the last line, if those before it differ from it in their numbers only."""
        latest = self.tail[-_REPEATS:]
        alike = len(latest) == _REPEATS and len({re.sub("[0-9]+", "", line) for line in latest}) == 1
        return latest[-1] if alike else None

    def note_growth(self, raw: bytes) -> None:
        """Notes a line that has got longer and not ended, as a row of dots does."""
        if self._counter and (match := self._first(self._counter, tidy(raw))):
            self.reading.progressed = True
            self.reading.progress_line = self.reading.progress_line or match.excerpt()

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
            if self.reading.progressed or not pattern.groups or self._note_values(log, last):
                self.reading.progressed = True
                last = self._last(pattern, block, last)
                self._skipped = [*self._skipped[-1:], (log, block, last.position)] if pattern.groups else []
                break
        if last:
            self.reading.progress_line = last.excerpt()

    def _note_values(self, log: str, match: Match) -> bool:
        """Returns whether any counter in the line has moved."""
        reading, moved = self.reading, False
        for capture in self._counter.captures(match.line) if self._counter else []:
            moved |= self._counters.moves(log, capture)
            reading.progress_value = public_value(capture)
            if reading.progress_value not in reading.frozen_values and len(reading.frozen_values) < _FROZEN_VALUES:
                reading.frozen_values.append(reading.progress_value)
        return moved

    def _is_ignored(self, line: bytes) -> bool:
        return self._ignore is not None and self._ignore.matches(line)

    def _matches(self, pattern: Pattern, block: bytes, start: int = 0) -> Iterator[Match]:
        return (match for match in pattern.search(block, start) if not self._is_ignored(match.line))

    def _first(self, pattern: Pattern, block: bytes) -> Match | None:
        return next(self._matches(pattern, block), None)

    def _last(self, pattern: Pattern, block: bytes, known: Match) -> Match:
        """Returns the last match. It searches ever longer ends of the block, so that a million matches cost little."""
        reach = 512
        while True:
            start = max(known.position, block.rfind(b"\n", 0, max(0, len(block) - reach)) + 1)
            last = None
            for last in self._matches(pattern, block, start):  # noqa: B007
                pass
            if last or start == known.position:
                return last or known
            reach *= 8
