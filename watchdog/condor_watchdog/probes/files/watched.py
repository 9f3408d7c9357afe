"""The files that the job's owner has named."""

from dataclasses import dataclass
from typing import NamedTuple, Optional

from ...settings.setting import Options, Role
from ..base import FileProbe, Scene, Unseen
from .digests import watched_files
from .views import has_ended, jobs_view


class WatchedNews(NamedTuple):
    changed: bool = False
    newest_mtime: Optional[int] = None
    unseen: str = ""  # why a change may have been missed


@dataclass(eq=False, repr=False)
class WatchedMemory:
    """The last digest of each name."""

    digests: Optional[dict[str, int]] = None
    newest_mtime: Optional[int] = None


class WatchedFiles(FileProbe[WatchedNews, WatchedMemory]):
    name = "watched_files"
    subject = "WatchdogFiles"
    reading_kind, memory_kind = WatchedNews, WatchedMemory

    @classmethod
    def is_wanted(cls, options: Options) -> bool:
        return bool(options.with_role(Role.WATCHED_FILES))

    def look(self, scene: Scene, memory: WatchedMemory) -> WatchedNews:
        digests = watched_files(jobs_view(scene), scene.job, scene.options.one_with_role(Role.WATCHED_FILES))
        changed, memory.digests = digests.compare(memory.digests)
        if digests.newest_mtime is not None or not digests.unseen:
            memory.newest_mtime = digests.newest_mtime
        unseen = "" if has_ended(scene) else digests.unseen
        if unseen:
            scene.gaps.append(Unseen(self.subject, unseen))
        return WatchedNews(changed, memory.newest_mtime, unseen)
