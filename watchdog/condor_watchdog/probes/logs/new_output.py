"""Whether what the job has written says anything new: each line is compared with those that its file had lately."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import NamedTuple
from zlib import crc32

from ... import limits
from ...linux.procfs import PAGE_BYTES
from ..base import FileProbe, ProbeContext, Unavailable
from ..files.digests import Growth
from ..files.probes import FileChangeProbe, WatchedFileProbe, changed_outside
from ..files.view import View, outputs_view
from ..helper import keep_alive
from ..processes.probe import activity_of
from .reader import LONGEST_LINE, RecentLines, read_appended, tidy
from .volatile import Masker, time_spans

_WRITEBACK_SECONDS = 5  # after which an append can dirty a file's last page anew
_MOST_TIMERS = 8  # of one file
_TIMER_SLACK_SECONDS = 2
_LINES_TO_LEARN = 300  # once a file has shown a new line, only its last ones are still looked at


class NewOutput(NamedTuple):
    is_new: bool = False  # a new line, a change of another kind, or lines that we cannot read
    appended: int = 0  # bytes
    repeats_in: str = ""  # a file that has gained only lines that it had lately
    new_in: str = ""  # one that has gained another line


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
        is_new = _wrote_elsewhere(context, appended, memory) or changes.otherwise
        is_new |= bool(watched and watched.changed and (changes.touched or not changes.grown))
        if changes.are_too_many:
            why = f"it keeps writing to more than {limits.GROWING_FILES} files, and that counts as work"
            context.unavailable.append(Unavailable("Whether the job only repeats itself", why))
        if not changes.grown:
            return NewOutput(is_new)
        if appended > limits.NEW_LINE_BYTES:
            new_in = max(changes.grown, key=lambda each: each.end - each.start).name
        else:
            new_in = find_new_line(changes.grown, memory.files, outputs_view(context))
        is_new |= bool(new_in)
        return NewOutput(is_new, appended, "" if is_new else changes.grown[0].name, new_in)

    def without_answer(self, context: ProbeContext, why: str) -> NewOutput:
        activity = activity_of(context.seen)
        return NewOutput(is_new=activity is None or activity.traffic.written > 0)


def _wrote_elsewhere(context: ProbeContext, appended: int, memory: NewOutputState) -> bool:
    """Returns whether the job wrote more to files, or to a hidden output, than the files in sight have gained."""
    changes, activity = context.seen[FileChangeProbe], activity_of(context.seen)
    if activity is None:
        return False
    traffic = activity.traffic
    is_hidden = changes.has_hidden_writes or (traffic.written > appended and changed_outside(context, changes))
    written = traffic.written if is_hidden else traffic.into_files
    # The counters are read a moment before the files, so a line can show in one a tick sooner than in the other.
    explained, memory.ahead = appended + memory.ahead, max(0, appended - written)
    pages = 2 * max(len(changes.grown), explained > 0) * (2 + context.seconds / _WRITEBACK_SECONDS)
    return written > explained or traffic.dirtied > explained + pages * PAGE_BYTES


def find_new_line(grown: list[Growth], files: dict[str, RecentLines], view: View) -> str:
    """Returns the name of the first file that has gained a new line, if any. When in doubt, a line is new."""
    room, new_in = limits.NEW_LINE_BYTES, ""
    masker = Masker(min(each.since for each in grown), time.time())
    for growth in grown:
        known = files[growth.inode] = files.pop(growth.inode, RecentLines())
        try:
            data, goes_on = read_appended(view.open(growth.link), growth.start, growth.end, known, room)
        except OSError:
            data, goes_on = b"", False
        room -= len(data)
        if not _learn(data, known, masker, growth, goes_on and not new_in):
            new_in = new_in or growth.name
    while len(files) > limits.GROWING_FILES or sum(len(each.lines) for each in files.values()) > limits.KNOWN_LINES:
        del files[next(iter(files))]
    return new_in


def _learn(data: bytes, known: RecentLines, masker: Masker, growth: Growth, may_repeat: bool) -> bool:
    """Returns whether all lines were known."""
    digests, lines = dict.fromkeys(known.lines), list(dict.fromkeys(tidy(data).split(b"\n")))
    for number, line in enumerate(lines):
        if not may_repeat and number < len(lines) - _LINES_TO_LEARN:
            continue
        keep_alive()
        if masked := line if len(line) > LONGEST_LINE else masker.mask(line):
            is_known = (digest := crc32(masked)) in digests
            if not is_known and len(line) <= LONGEST_LINE:
                written = (growth.until if number >= len(lines) - 2 else growth.since), growth.until + 1
                is_known = _counts_the_time(masked, known.timers, written)
            may_repeat &= is_known
            digests[digest] = digests.pop(digest, None)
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
