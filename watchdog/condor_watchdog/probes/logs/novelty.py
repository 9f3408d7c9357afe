"""Whether what the job has written says anything new."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ..base import FileProbe, Scene
from ..files.changes import FileChanges
from ..files.watched import WatchedFiles
from ..processes.probe import activity_of
from .news import Known

WORK_BYTES_PER_SECOND = 10_000
_PAGE_BYTES = 4096
_WRITEBACK_SECONDS = 5  # after which an append can dirty a file's last page anew


class Writing(NamedTuple):
    is_new: bool = False  # a new line, a change of another kind, or lines that we cannot read
    appended: int = 0  # bytes
    repeats_in: str = ""  # a file that has gained only lines that it had lately


@dataclass(eq=False, repr=False)
class NoveltyMemory:
    """By inode, the file that grew last coming last."""

    files: dict[str, Known] = field(default_factory=dict)
    ahead: int = 0  # bytes that were in the files before the counters had them


class Novelty(FileProbe[Writing, NoveltyMemory]):
    name = "novelty"
    subject = "What the job writes"
    reading_kind, memory_kind = Writing, NoveltyMemory

    def look(self, scene: Scene, memory: NoveltyMemory) -> Writing:
        changes, watched = scene.readings.find(FileChanges), scene.readings.find(WatchedFiles)
        if changes is None:
            return Writing(is_new=True)
        appended = sum(each.end - each.start for each in changes.grown)
        is_new = _wrote_elsewhere(scene, appended, memory) or changes.otherwise
        is_new |= bool(watched and watched.changed and not changes.grown)
        if not changes.grown or appended > max(_PAGE_BYTES, 2 * WORK_BYTES_PER_SECOND * scene.seconds):
            return Writing(is_new or bool(appended), appended)
        from .repeats import only_repeat

        is_new |= not only_repeat(changes.grown, memory.files)
        return Writing(is_new, appended, "" if is_new else changes.grown[0].name)

    def without_answer(self, scene: Scene, why: str) -> Writing:
        activity = activity_of(scene.readings)
        return Writing(is_new=activity is None or activity.traffic.written > 0)


def _wrote_elsewhere(scene: Scene, appended: int, memory: NoveltyMemory) -> bool:
    """Whether the job wrote more to files, or to an output that is hidden, than the files in sight have gained."""
    changes, activity = scene.readings[FileChanges], activity_of(scene.readings)
    if activity is None:
        return False
    traffic = activity.traffic
    written = traffic.written if changes.writes_unseen else traffic.into_files
    # The counters are read a moment before the files, so a line can show in one a tick sooner than in the other.
    explained, memory.ahead = appended + memory.ahead, max(0, appended - written)
    pages = 2 * max(len(changes.grown), explained > 0) * (2 + scene.seconds / _WRITEBACK_SECONDS)
    return written > explained or traffic.dirtied > explained + pages * _PAGE_BYTES
