"""The probes for changes to the files that the job's owner has named, and to those that any job has."""

import os
import time
from dataclasses import dataclass, field
from typing import NamedTuple, Optional

from ...linux.mounts import is_inside
from ...settings.spec import Options, Role
from ..base import FileProbe, ProbeContext, Unavailable
from ..helper import keep_alive
from ..processes.open_files import owner_of
from ..processes.probe import sample_of
from ..processes.sample import OpenFiles
from .digests import Growth, RecentFiles, digest, open_files, output_files, scratch_folder, watched_files
from .ignored import inodes_of, monitors_files, named_files
from .search import is_written_at_home
from .view import has_ended, jobs_view, outputs_view

_GLANCED_ENTRIES = 200
_CLOCK_SKEW_SECONDS = 1
_SUBJECTS = {"scratch": "The scratch folder", "output": "The job's output", "open": "A file that the job has open"}


class WatchedReading(NamedTuple):
    changed: bool = False
    newest_mtime: Optional[int] = None
    unavailable: str = ""  # why a change may have been missed
    is_ignored: bool = False  # only files that give no sign have changed

    @property
    def gives_sign(self) -> bool:
        return self.changed and not self.is_ignored


@dataclass(eq=False, repr=False)
class WatchedState:
    """The last digest of each name."""

    digests: Optional[dict[str, int]] = None
    newest_mtime: Optional[int] = None
    kept: Optional[int] = None  # one digest of all that are not ignored


class WatchedFileProbe(FileProbe[WatchedReading, WatchedState]):
    name = "watched_files"
    subject = "WatchdogFiles"
    reading_type, state_type = WatchedReading, WatchedState

    @classmethod
    def is_wanted(cls, options: Options) -> bool:
        return bool(options.with_role(Role.WATCHED_FILES))

    def collect(self, context: ProbeContext, memory: WatchedState) -> WatchedReading:
        view, before = jobs_view(context), memory.kept
        digests = watched_files(view, context.job, context.options.one_with_role(Role.WATCHED_FILES))
        changed, memory.digests = digests.compare(memory.digests)
        ignored = inodes_of(named_files(context, view) + monitors_files(context, view))
        kept = (digest(each.status) for each in digests.statuses if str(each.status.st_ino) not in ignored)
        memory.kept = sum(kept) % 2**53 if ignored else None
        if digests.newest_mtime is not None or not digests.unavailable:
            memory.newest_mtime = digests.newest_mtime
        unavailable = "" if has_ended(context) else digests.unavailable
        if unavailable:
            context.unavailable.append(Unavailable(self.subject, unavailable))
        return WatchedReading(changed, memory.newest_mtime, unavailable, bool(ignored) and memory.kept == before)


@dataclass(eq=False, repr=False)
class ChangeReading:
    """What has happened to the job's files since the last tick."""

    changed: bool = False
    has_hidden_writes: bool = False  # some of its output or files are hidden
    outside: list[str] = field(default_factory=list)  # its current folders that are not searched, as links
    grown: list[Growth] = field(default_factory=list)
    otherwise: bool = False  # something has changed other than by growing
    touched: bool = False  # only the time of a lock file has moved
    are_too_many: bool = False
    newest: str = ""  # the file that has changed last
    emptied_by: list[int] = field(default_factory=list)  # processes that write to a deleted file which stays empty
    ignored: int = 0  # how many files have changed that give no sign
    ignored_bytes: int = 0  # the most that the job itself has written to those


@dataclass(eq=False, repr=False)
class ChangeState:
    """The last digests, by group and name."""

    digests: dict[str, dict[str, int]] = field(default_factory=dict)
    recent: RecentFiles = field(default_factory=RecentFiles)


class FileChangeProbe(FileProbe[ChangeReading, ChangeState]):
    name = "file_changes"
    subject = "The job's files"
    reading_type, state_type = ChangeReading, ChangeState

    def collect(self, context: ProbeContext, memory: ChangeState) -> ChangeReading:
        job, view, own, sample = context.job, jobs_view(context), outputs_view(context), sample_of(context.seen)
        holdings = sample.holdings if sample else OpenFiles()
        held = {path: link for path, link in holdings.files.items() if path not in job.shared_files}
        groups = {"scratch": scratch_folder(own, job), "output": output_files(own, job)}
        groups["open"] = open_files(context.proc, view, held)
        outside = [
            f"{context.proc.root}/{link}"
            for folder, link in holdings.folders.items()
            if not any(is_inside(folder, name) for name in view.scratch_names)
        ]
        any_changed, has_hidden_writes = False, job.output_hidden or not holdings.complete
        for group, digests in groups.items():
            changed, memory.digests[group] = digests.compare(memory.digests.get(group))
            any_changed |= changed
            has_hidden_writes |= digests.incomplete or bool(digests.unavailable)
            if digests.unavailable and not has_ended(context):
                context.unavailable.append(Unavailable(_SUBJECTS[group], digests.unavailable))
        statuses = [it for digests in groups.values() for it in digests.statuses if it.name not in job.shared_files]
        named, monitors = named_files(context, view), monitors_files(context, view)
        ignored, theirs = inodes_of(named + monitors), inodes_of(monitors)
        found = memory.recent.update(statuses + named + monitors, own, context.seconds, ignored)
        kept = [each for each in statuses if str(each.status.st_ino) not in ignored] if ignored else statuses
        newest = max(kept, key=lambda each: each.status.st_ctime_ns).name if kept else ""
        return ChangeReading(
            any_changed and (found.otherwise or found.touched or bool(found.grown)),
            has_hidden_writes,
            outside,
            [each._replace(name=each.name.removeprefix(job.scratch + "/")) for each in found.grown],
            found.otherwise and any_changed,
            found.touched,
            found.are_too_many,
            newest.removeprefix(job.scratch + "/"),
            sorted(set(map(owner_of, found.emptied))),
            len(found.ignored),
            sum(took for inode, took in found.ignored.items() if inode not in theirs),
        )

    def without_answer(self, context: ProbeContext, why: str) -> ChangeReading:
        """Returns a reading by which the kernel's counters still tell whether the job writes."""
        context.unavailable.append(Unavailable(self.subject, why))
        return ChangeReading(has_hidden_writes=True)


def changed_outside(context: ProbeContext, changes: ChangeReading) -> bool:
    """Returns whether the job may have written into its current folders. Others share those, so this is a glance."""
    since, known = time.time() - context.seconds - _CLOCK_SKEW_SECONDS, {each.inode for each in changes.grown}
    ours = context.job.shared_files
    try:
        for folder in [] if context.local_only else changes.outside:
            with os.scandir(folder) as listing:
                for number, entry in enumerate(listing):
                    keep_alive()
                    if is_written_at_home(entry.name, context.job.user_log):
                        continue
                    status = entry.stat(follow_symlinks=False)
                    is_new = status.st_ctime >= since and str(status.st_ino) not in known
                    if number >= _GLANCED_ENTRIES or (is_new and os.path.realpath(entry) not in ours):
                        return True
    except OSError:
        return True
    return context.local_only and bool(changes.outside)
