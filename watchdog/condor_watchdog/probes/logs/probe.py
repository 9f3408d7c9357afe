"""Follows the job's logs through rotation and truncation, and has their new lines scanned."""

from __future__ import annotations

import os
import stat
import time
from contextlib import suppress
from io import FileIO

from ... import limits
from ...condor.job import Job
from ...linux.files import birth_time
from ...settings.common import IGNORE_PATTERN, LOG_FILES
from ...settings.spec import Options, Role
from ...text import error_text, listing, shorten_path
from ..base import FileProbe, ProbeContext, Unavailable
from ..files.search import Search
from ..files.view import View, has_ended, jobs_view, outputs_view
from ..liveness import LivenessProbe
from .reader import Budget, Cursor, LogReader, tidy
from .scanner import LogReading, LogState, Scanner, has_log_pattern, reads_logs

_STILL_TICKS = 2
_MISSING_TICKS = 3  # a job may well open its log late
_ROTATED_PER_LOG = 2
_TAIL_ONLY_BYTES = 256 * 1024
# A process's start is known to 10 ms, and a file's times lag by up to a scheduler tick.
START_TOLERANCE = 0.011


class LogProbe(FileProbe[LogReading, LogState]):
    name = "logs"
    subject = "WatchdogLogFiles"
    reading_type, state_type = LogReading, LogState
    settings = (LOG_FILES, IGNORE_PATTERN)

    @classmethod
    def is_wanted(cls, options: Options) -> bool:
        return reads_logs(options)

    def collect(self, context: ProbeContext, memory: LogState) -> LogReading:
        job, options, first = context.job, context.options, context.seen[LivenessProbe].first
        if memory.run_started is None and first:
            memory.run_started = time.time() - first.age()
        view = jobs_view(context) if options[LOG_FILES] else outputs_view(context)
        reading = read_logs(view, job, options, memory, job.launched or memory.run_started)
        reading.latest_value = next(reversed(memory.values.values()), None)
        reading.last_lines = [*memory.tail, *memory.unfinished]
        if has_ended(context) and not view.pid:
            reading.unavailable, reading.readable = "", True
        elif reading.unavailable:
            context.unavailable.append(Unavailable(self.subject, reading.unavailable))
        elif reading.is_streamed or reading.stays_missing:
            context.unavailable.append(Unavailable("Some of the job's output", reading.unread_output))
        return reading

    def without_answer(self, context: ProbeContext, why: str) -> LogReading:
        """Returns a reading by which a line that has matched before still stands."""
        context.unavailable.append(Unavailable(self.subject, f"a log: {why}"))
        return LogReading(unavailable=f"a log: {why}", readable=False)


class LogSizeProbe(FileProbe[int, LogState]):
    """Before the job starts: whatever its logs gain from here on is this run's. Returns how many there are."""

    name, subject = LogProbe.name, LogProbe.subject
    reading_type, state_type = int, LogState

    def collect(self, context: ProbeContext, memory: LogState) -> int:
        job = context.job
        if not (memory.looked or memory.cursors):
            follower = _Follower(outputs_view(context), job, context.options, LogState(), None)
            arriving = (job.scratch + "/",) if job.receives_files else ()  # these would be caught half-way
            logs = (log for log in follower.find().values() if not log[0].startswith(arriving))
            memory.cursors = [follower.note_size(*log) for log in logs]
        return len(memory.cursors)


def read_logs(view: View, job: Job, options: Options, memory: LogState, started: float | None) -> LogReading:
    """Returns what is new in the logs. `started` is the epoch time of the run's first process, where known."""
    return _Follower(view, job, options, memory, started).follow()


class _Follower:
    def __init__(self, view: View, job: Job, options: Options, memory: LogState, started: float | None) -> None:
        self.memory = memory
        self._missing: list[str] = []
        self._shown: dict[str, str] = {}
        self._view = view
        self._job = job
        self._options = options
        self._started = started
        self._scanner = Scanner(options, memory)
        self._reading = self._scanner.reading
        self._budget = Budget()

    def find(self) -> dict[int, tuple[str, os.stat_result]]:
        """Returns the logs by inode, the one written last coming last."""
        found = {}
        for name in self._options[LOG_FILES] or self._job.outputs:
            search = Search(self._view, self._job.user_log)
            matches = list(search.files(name, is_glob=bool(self._options[LOG_FILES])))
            self._missing += [] if matches or search.unavailable else [name]
            for path, status in matches:
                self._shown[path] = search.shown(path)
                if stat.S_ISREG(status.st_mode):
                    found[hash((status.st_dev, status.st_ino))] = (path, status)
                else:
                    self._miss(path, "it is no regular file")
            self._reading.unavailable = self._reading.unavailable or search.unavailable
        if len(found) > limits.LOG_FILES:
            self._miss("WatchdogLogFiles", f"only {limits.LOG_FILES} files are read")
        kept = sorted(found.items())[: limits.LOG_FILES]
        return dict(sorted(kept, key=lambda item: item[1][1].st_mtime_ns))

    def follow(self) -> LogReading:
        memory, reading = self.memory, self._reading
        logs = self.find()
        if not (self._options[LOG_FILES] or self._job.outputs):
            reading.unavailable = "stdout and stderr are streamed or /dev/null, and WatchdogLogFiles names no other log"
        self._note_unread_output()
        reading.readable = not (reading.unavailable or reading.stays_missing)
        memory.unfinished = []
        known, cursors = list(memory.cursors), []
        current = [(path, status, _take(known, path, status.st_ino)) for path, status in logs.values()]
        for cursor in self._latest_rotated(known):  # first, since they hold the older lines
            try:
                if moved_to := self._find_moved(cursor):
                    self._read(moved_to, cursor)
                    cursors.append(cursor)
            except OSError:
                cursors.append(cursor)  # it may answer again, and must not be taken for a new log then
        for path, status, found in current:
            cursor = found or Cursor(path, status.st_ino)
            cursor.name = path
            try:
                self._read(path, cursor, is_new=not found)
                reading.readable, found = True, cursor
            except FileNotFoundError:
                pass
            except OSError as error:
                self._miss(path, error_text(error))
            cursors += [found] if found else []
        memory.cursors, memory.tail = cursors, self._scanner.tail
        memory.looked |= not reading.unavailable
        memory.values = dict(list(memory.values.items())[-limits.LOG_FILES :])
        reading.found = len(cursors)
        reading.repeated_line = self._scanner.repeated_line()
        return reading

    def _note_unread_output(self) -> None:
        memory, reading, job = self.memory, self._reading, self._job
        memory.missing_ticks = min(memory.missing_ticks + 1, _MISSING_TICKS) if self._missing else 0
        reading.stays_missing = memory.missing_ticks == _MISSING_TICKS
        if not self._options[LOG_FILES] and job.streamed:
            verb = "is" if len(job.streamed) == 1 else "are"
            reading.unread_output = f"{listing(job.streamed)} {verb} streamed, and so no file"
            reading.is_streamed = True
        elif self._missing:
            reading.unread_output = f"there is no log {listing(list(map(shorten_path, self._missing)))}"
        elif not self._options[LOG_FILES] and job.output_hidden:
            reading.unread_output = "stdout or stderr is /dev/null, or no file"

    def note_size(self, path: str, status: os.stat_result) -> Cursor:
        cursor = Cursor(path, status.st_ino)
        with self._open(path) as file:
            cursor.move_to_end(file.fileno(), status.st_size)
        return cursor

    def _open(self, path: str) -> FileIO:
        return FileIO(self._view.open(path))

    @staticmethod
    def _latest_rotated(cursors: list[Cursor]) -> list[Cursor]:
        by_name: dict[str, list[Cursor]] = {}
        for cursor in cursors:
            by_name.setdefault(cursor.name, []).append(cursor)
        return [cursor for same in by_name.values() for cursor in same[-_ROTATED_PER_LOG:]][-limits.LOG_FILES :]

    def _find_moved(self, cursor: Cursor) -> str:
        folder = os.path.dirname(cursor.name)
        with suppress(FileNotFoundError), self._view.scandir(folder) as listing:
            for _, entry in zip(range(limits.FOLDER_ENTRIES), listing):
                if entry.inode() == cursor.inode and entry.is_file(follow_symlinks=False):
                    path = os.path.join(folder, entry.name)
                    with self._open(path) as file:  # the inode of a deleted log may be another file's by now
                        size = os.fstat(file.fileno()).st_size
                        return "" if cursor.is_rewritten(file.fileno(), size) else path
        return ""

    def _read(self, path: str, cursor: Cursor, is_new: bool = False) -> None:
        with self._open(path) as file:
            descriptor = file.fileno()
            status = os.fstat(descriptor)
            if is_new and status.st_size and not self._is_this_runs(descriptor):
                cursor.move_to_end(descriptor, status.st_size)
            line_start, size_before = cursor.offset, cursor.size
            self._note_change(cursor, descriptor, status)
            reader = LogReader(descriptor, status.st_size, cursor, self._budget)
            for block, whole in reader.blocks():
                self._scanner.feed(cursor.name, block, whole)
            self._scanner.finish_log()
            cursor.seal(descriptor)
        if reader.unfinished:
            if line_start == cursor.offset < size_before < cursor.size:
                self._scanner.note_growth(reader.unfinished)
            self.memory.unfinished = self._scanner.last_lines(tidy(reader.unfinished))
            if cursor.still == _STILL_TICKS:
                self._scanner.feed(cursor.name, reader.unfinished, whole=False)
        if reader.behind:
            cursor.still = 0
            self._miss(path, "it has more new lines than one tick reads")
        elif reader.cut_a_line and has_log_pattern(self._options):
            self._miss(path, f"a line was read only to its first {limits.LINE_BYTES} bytes")

    def _note_change(self, cursor: Cursor, descriptor: int, status: os.stat_result) -> None:
        size, progress = status.st_size, self._options.one_with_role(Role.LOG_COUNTER)
        every_line_counts = progress is not None and not progress.groups
        rewritten = cursor.is_rewritten(descriptor, size) or (every_line_counts and cursor.is_rewritten_alike(status))
        if rewritten:
            cursor.rewind()
        changed = rewritten or size != cursor.size
        self._reading.grew |= changed
        cursor.size, cursor.mtime = size, status.st_mtime_ns
        cursor.still = 0 if changed else min(cursor.still + 1, _STILL_TICKS + 1)
        if not has_log_pattern(self._options) and size - cursor.offset > _TAIL_ONLY_BYTES:
            cursor.offset, cursor.skipping = size - _TAIL_ONLY_BYTES, True

    def _is_this_runs(self, descriptor: int) -> bool:
        job = self._job
        if job.outputs_fresh and not self._options[LOG_FILES]:
            return True
        outputs = [found for path in job.outputs for found in Search(self._view, "").files(path, is_glob=False)]
        if job.outputs_fresh and any(os.path.samestat(os.fstat(descriptor), status) for _, status in outputs):
            return True
        born = birth_time(descriptor)
        if born is None or self._started is None or born > time.time() + 1:  # a file server's clock may be off
            return self.memory.looked
        if job.launched is not None or abs(born - self._started) > START_TOLERANCE:
            return born >= self._started
        # Too close to tell. But the starter creates stdout after the last transfer and just before the start.
        for output, _ in outputs[:1]:
            with self._open(output) as file:
                opened = birth_time(file.fileno())
            return opened is not None and born > opened > self._started - 1
        return False

    def _miss(self, path: str, why: str) -> None:
        self._reading.unavailable = self._reading.unavailable or f"{shorten_path(self._shown.get(path, path))}: {why}"


def _take(cursors: list[Cursor], path: str, inode: int) -> Cursor | None:
    """Removes and returns the file's cursor. Inodes of two file systems may be equal, so the same name comes first."""
    found = sorted((cursor for cursor in cursors if cursor.inode == inode), key=lambda cursor: cursor.name != path)
    if found:
        cursors.remove(found[0])
    return found[0] if found else None
