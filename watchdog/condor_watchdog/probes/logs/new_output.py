"""Whether what the job has written says anything new: each line is compared with those that its file had lately."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, field
from typing import NamedTuple
from zlib import crc32

from ... import limits
from ..base import FileProbe, ProbeContext, Unavailable
from ..files.digests import Growth
from ..files.probes import FileChangeProbe, WatchedFileProbe, changed_outside
from ..files.view import View, outputs_view
from ..files.writes import kept_writes, most_dirtied
from ..helper import keep_alive
from ..processes.probe import judged_of
from ..processes.usage import Activity, Traffic
from .reader import LONGEST_LINE, RecentLines, read_appended, tidy
from .volatile import Masker, is_complaint, time_spans

_BLOCK_BYTES = 64 * 1024
_ONE_WRITE_BYTES = 256
_MOST_TIMERS = 8  # of one file
_TIMER_SLACK_SECONDS = 2
_LINES_TO_LEARN = 300  # once a file has shown a new line, only its last ones are still looked at


class NewOutput(NamedTuple):
    is_new: bool = False  # a new line, a change of another kind, or lines that we cannot read
    appended: int = 0  # bytes
    repeats_in: str = ""  # a file that has gained only lines that it had lately
    new_in: str = ""  # one that has gained another line
    repeats: int = 0  # lines, in the file that has gained the most
    has_complaint: bool = False  # one of them tells of a failure or of waiting
    unexplained: int = 0  # bytes that went either to a short connection, or to a file out of sight


@dataclass(eq=False, repr=False)
class NewOutputState:
    """The recent lines of each file by inode, the file that grew last coming last."""

    files: dict[str, RecentLines] = field(default_factory=dict)
    ahead: int = 0  # bytes that were in the files before the counters had them


class NewOutputProbe(FileProbe[NewOutput, NewOutputState]):
    name = "novelty"
    subject = "What the job writes"
    reading_type, state_type = NewOutput, NewOutputState

    def collect(self, context: ProbeContext, memory: NewOutputState) -> NewOutput:
        changes, watched = context.seen.find(FileChangeProbe), context.seen.find(WatchedFileProbe)
        if changes is None:
            return NewOutput(is_new=True)
        appended = sum(each.end - each.start for each in changes.grown)
        unexplained, has_dirtied_more = _written_elsewhere(context, appended, memory)
        is_new = has_dirtied_more or changes.otherwise
        is_new |= bool(watched and watched.gives_sign and (changes.touched or not changes.grown))
        if changes.are_too_many:
            why = f"it keeps writing to more than {limits.GROWING_FILES} files, and that counts as work"
            context.unavailable.append(Unavailable("Whether the job only repeats itself", why))
        if not changes.grown:
            return NewOutput(is_new or unexplained > 0)
        lines = LineComparer(changes.grown, memory.files, outputs_view(context))
        traffic = (judged_of(context.seen).activity or Activity()).traffic
        if lines.has_complaint:
            unexplained = max(0, unexplained - _sent_by_retries(traffic, context.seconds))
        # A retry may have written the rest to a connection that is closed by now.
        may_be_retry = lines.has_complaint and (traffic.read > 0 or any(flow.opened for flow, _ in traffic.flows))
        if is_new or lines.new_in or (unexplained and not may_be_retry):
            return NewOutput(True, appended, "", lines.new_in)
        return NewOutput(False, appended, changes.grown[0].name, "", lines.count, lines.has_complaint, unexplained)

    def without_answer(self, context: ProbeContext, why: str) -> NewOutput:
        activity = judged_of(context.seen).activity
        return NewOutput(is_new=activity is None or activity.traffic.written > 0)


def _written_elsewhere(context: ProbeContext, appended: int, memory: NewOutputState) -> tuple[int, bool]:
    """Returns the written bytes that the files in sight have not gained, and whether dirty pages show other files."""
    changes, reading = context.seen[FileChangeProbe], judged_of(context.seen)
    if reading.activity is None or reading.sample is None:
        return 0, False
    writers, writes = reading.activity.traffic.writers, kept_writes(reading.activity.traffic, changes, context.seconds)
    # The counters were read a moment before the files, which may hold lines that the counters show at the next tick.
    looked_at = (each for each in reading.sample.processes if each.pid in writers and (appended or changes.ignored))
    meanwhile = sum(max(0, context.proc.io(str(each.pid)).written - each.written) for each in looked_at)
    is_hidden = changes.has_hidden_writes or (writes.written > appended and changed_outside(context, changes))
    written = writes.written if is_hidden else writes.into_files
    explained = appended + memory.ahead
    # A writer that is preempted within its call has the line in the file, and not yet in any counter.
    memory.ahead = max(meanwhile, appended - written, min(explained - written, meanwhile + _ONE_WRITE_BYTES))
    pages = most_dirtied(explained, max(len(changes.grown), explained > 0), context.seconds)
    return max(0, written - explained), writes.dirtied > pages


def _sent_by_retries(traffic: Traffic, seconds: float) -> int:
    """Returns what may have gone to connections that no counter or watch shows to have been written to.

    Those have had no answer yet, or came before a new one and each lasted longer than a watch.
    """
    earlier = math.ceil(seconds / limits.WATCH_SECONDS)
    return sum(flow.sent * ((not flow.received) + flow.opened * earlier) for flow, _ in traffic.flows)


class LineComparer:
    """Compares what the files have gained with what they had lately, up to a new line. When in doubt, a line is new."""

    def __init__(self, grown: list[Growth], files: dict[str, RecentLines], view: View) -> None:
        self.new_in, self.count, self.has_complaint = "", 0, False
        self._masker = Masker(min(each.since for each in grown), time.time())
        self._deadline, self._room = time.monotonic() + limits.NEW_LINE_SECONDS, limits.MIB
        for growth in grown:
            files[growth.inode] = files.pop(growth.inode, RecentLines())
            self._read(growth, files[growth.inode], view)
        while len(files) > limits.GROWING_FILES or sum(len(each.lines) for each in files.values()) > limits.KNOWN_LINES:
            del files[next(iter(files))]

    def _read(self, growth: Growth, known: RecentLines, view: View) -> None:
        start, count, earlier = growth.start, 0, set[bytes]()
        while start < growth.end:
            if time.monotonic() > self._deadline:
                self.new_in = self.new_in or growth.name
            end = (start // _BLOCK_BYTES + 1) * _BLOCK_BYTES
            end = growth.end if self.new_in or growth.end - end < _BLOCK_BYTES else end
            room = min(self._room, 2 * _BLOCK_BYTES) if self.new_in else limits.LINE_BYTES
            try:
                data, goes_on = read_appended(view.open(growth.link), start, end, known, room)
            except OSError:
                data, goes_on = b"", False
            self._room -= len(data) if self.new_in else 0
            lines = list(filter(None, tidy(data).split(b"\n")))
            others = [line for line in dict.fromkeys(lines) if line not in earlier]
            if not self._learn(others, known, growth, goes_on, end == growth.end):
                self.new_in = self.new_in or growth.name
            start, count, earlier = end, count + len(lines), set(lines)
        self.count = max(self.count, count)

    def _learn(self, lines: list[bytes], known: RecentLines, growth: Growth, goes_on: bool, is_last: bool) -> bool:
        """Returns whether all lines were known."""
        digests, may_repeat, judged = dict.fromkeys(known.lines), goes_on and not self.new_in, set()
        for number, line in enumerate(lines):
            if not may_repeat and (number < len(lines) - _LINES_TO_LEARN or not is_last):
                continue
            keep_alive()
            if masked := line if len(line) > LONGEST_LINE else self._masker.mask(line):
                is_known = (digest := crc32(masked)) in digests
                if not is_known and len(line) <= LONGEST_LINE:
                    since = growth.until if is_last and number >= len(lines) - 1 else growth.since
                    is_known = _counts_the_time(masked, known.timers, (since, growth.until + 1))
                may_repeat &= is_known
                digests[digest] = digests.pop(digest, None)
                if may_repeat and not self.has_complaint and digest not in judged:
                    self.has_complaint = is_complaint(line[:LONGEST_LINE])
                    judged.add(digest)
        known.lines = list(digests)[-limits.KNOWN_LINES // 2 :]
        return may_repeat


def _counts_the_time(line: bytes, timers: dict[str, list[float]], written: tuple[int, int]) -> bool:
    """Returns whether the line is an earlier one but for a span of time that has grown as the wall clock has."""
    counts = False
    for rest, seconds, unit in time_spans(line):
        slack = unit + _TIMER_SLACK_SECONDS
        earliest, latest = written[0] - seconds - slack, written[1] - seconds + slack
        before = timers.pop(key := str(crc32(rest)), [])
        if len(before) == 3 and seconds > before[2] and max(earliest, before[0]) <= min(latest, before[1]):
            earliest, latest, counts = max(earliest, before[0]), min(latest, before[1]), True
        timers[key] = [round(earliest, 1), round(latest, 1), round(seconds, 3)]
    while len(timers) > _MOST_TIMERS:
        del timers[next(iter(timers))]
    return counts
