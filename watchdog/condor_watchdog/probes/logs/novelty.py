"""Whether what the job has written says anything new."""

import os
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from ...linux.proc import PAGE_BYTES
from ..base import FileProbe, Scene
from ..files.changes import ChangeNews, FileChanges
from ..files.views import outputs_view
from ..files.watched import WatchedFiles
from ..helper import keep_alive
from ..processes.probe import activity_of
from .news import Known

WORK_BYTES_PER_SECOND = 10_000
_ALWAYS_READ_BYTES = 4096  # however short the interval
_GLANCED_ENTRIES = 200
_CLOCK_SKEW_SECONDS = 1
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
        if not changes.grown or appended > max(_ALWAYS_READ_BYTES, 2 * WORK_BYTES_PER_SECOND * scene.seconds):
            return Writing(is_new or bool(appended), appended)
        from .repeats import only_repeat

        is_new |= not only_repeat(changes.grown, memory.files, outputs_view(scene))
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
    is_hidden = changes.writes_unseen or (traffic.written > appended and _stirs_outside(scene, changes))
    written = traffic.written if is_hidden else traffic.into_files
    # The counters are read a moment before the files, so a line can show in one a tick sooner than in the other.
    explained, memory.ahead = appended + memory.ahead, max(0, appended - written)
    pages = 2 * max(len(changes.grown), explained > 0) * (2 + scene.seconds / _WRITEBACK_SECONDS)
    return written > explained or traffic.dirtied > explained + pages * PAGE_BYTES


def _stirs_outside(scene: Scene, changes: ChangeNews) -> bool:
    """Whether the job's writes may have gone to its current folders. Others share those, so this is only a glance."""
    since, known = time.time() - scene.seconds - _CLOCK_SKEW_SECONDS, {each.inode for each in changes.grown}
    try:
        for folder in [] if scene.local_only else changes.outside:
            with os.scandir(folder) as listing:
                for number, entry in enumerate(listing):
                    keep_alive()
                    status = entry.stat(follow_symlinks=False)
                    if number >= _GLANCED_ENTRIES or (status.st_ctime >= since and str(status.st_ino) not in known):
                        return True
    except OSError:
        return True
    return scene.local_only and bool(changes.outside)
