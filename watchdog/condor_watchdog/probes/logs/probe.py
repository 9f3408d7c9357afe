"""Reads what is new in the job's logs, and applies its patterns."""

from __future__ import annotations

import time

from ...settings.common import IGNORE_PATTERN, LOG_FILES
from ...settings.setting import Options
from ..base import FileProbe, Scene, Unseen
from ..files.views import has_ended, jobs_view, outputs_view
from ..presence import Presence
from .news import LogMemory, LogNews, reads_logs


class Logs(FileProbe[LogNews, LogMemory]):
    name = "logs"
    subject = "WatchdogLogFiles"
    reading_kind, memory_kind = LogNews, LogMemory
    settings = (LOG_FILES, IGNORE_PATTERN)

    def __init__(self) -> None:
        from .follow import read_logs  # in the helper it would cost more, since a child copies each page that it uses

        self._read_logs = read_logs

    @classmethod
    def is_wanted(cls, options: Options) -> bool:
        return reads_logs(options)

    def look(self, scene: Scene, memory: LogMemory) -> LogNews:
        job, options, first = scene.job, scene.options, scene.readings[Presence].first
        if memory.run_started is None and first:
            memory.run_started = time.time() - first.age()
        view = jobs_view(scene) if options[LOG_FILES] else outputs_view(scene)
        news = self._read_logs(view, job, options, memory, job.launched or memory.run_started)
        news.latest_value = next(reversed(memory.values.values()), None)
        news.last_lines = [*memory.tail, *memory.unfinished]
        if has_ended(scene) and not view.pid:
            news.unseen, news.readable = "", True
        elif news.unseen:
            scene.gaps.append(Unseen(self.subject, news.unseen))
        elif news.is_streamed or news.stays_missing:
            scene.gaps.append(Unseen("Some of the job's output", news.blind_spot))
        return news

    def without_answer(self, scene: Scene, why: str) -> LogNews:
        """A line that has matched before still stands."""
        scene.gaps.append(Unseen(self.subject, f"a log: {why}"))
        return LogNews(unseen=f"a log: {why}", readable=False)


class LogSizes(FileProbe[int, LogMemory]):
    """Before the job starts: whatever its logs gain from here on is this run's. Returns how many there are."""

    name, subject = Logs.name, Logs.subject
    reading_kind, memory_kind = int, LogMemory

    def look(self, scene: Scene, memory: LogMemory) -> int:
        from .follow import note_sizes

        if not (memory.looked or memory.cursors):
            memory.cursors = note_sizes(outputs_view(scene), scene.job, scene.options)
        return len(memory.cursors)
