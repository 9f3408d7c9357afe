"""Changes to the files that any job has: its output, its scratch folder, and what it holds open for writing."""

from dataclasses import dataclass, field

from ...linux.mounts import is_inside
from ..base import FileProbe, Readings, Scene, Unseen
from ..logs.probe import Logs
from ..processes.probe import activity_of, sample_of
from ..processes.samples import Holdings
from .digests import open_files, output_files, scratch_folder
from .recent import Growth, Recent
from .views import has_ended, jobs_view, outputs_view
from .watched import WatchedFiles

_SUBJECTS = {"scratch": "The scratch folder", "output": "The job's output", "open": "A file that the job has open"}


@dataclass(eq=False, repr=False)
class ChangeNews:
    """Since the last tick."""

    changed: bool = False
    writes_unseen: bool = False  # some of its output or files are hidden
    outside: list[str] = field(default_factory=list)  # its current folders that are not searched, as links
    grown: list[Growth] = field(default_factory=list)
    otherwise: bool = False  # something has changed other than by growing


@dataclass(eq=False, repr=False)
class ChangeMemory:
    """The last digests, by group and name."""

    digests: dict[str, dict[str, int]] = field(default_factory=dict)
    recent: Recent = field(default_factory=Recent)


class FileChanges(FileProbe[ChangeNews, ChangeMemory]):
    name = "file_changes"
    subject = "The job's files"
    reading_kind, memory_kind = ChangeNews, ChangeMemory

    def look(self, scene: Scene, memory: ChangeMemory) -> ChangeNews:
        job, view, own, sample = scene.job, jobs_view(scene), outputs_view(scene), sample_of(scene.readings)
        holdings = sample.holdings if sample else Holdings()
        held = {path: link for path, link in holdings.files.items() if path not in job.shared_files}
        groups = {
            "scratch": scratch_folder(own, job),
            "output": output_files(own, job),
            "open": open_files(scene.proc, view, held),
        }
        outside = [
            f"{scene.proc.root}/{link}"
            for folder, link in holdings.folders.items()
            if not any(is_inside(folder, name) for name in view.scratch_names)
        ]
        any_changed, writes_unseen = False, job.output_hidden or not holdings.complete
        for group, digests in groups.items():
            changed, memory.digests[group] = digests.compare(memory.digests.get(group))
            any_changed |= changed
            writes_unseen |= digests.incomplete or bool(digests.unseen)
            if digests.unseen and not has_ended(scene):
                scene.gaps.append(Unseen(_SUBJECTS[group], digests.unseen))
        sightings = [
            each for digests in groups.values() for each in digests.sightings if each.name not in job.shared_files
        ]
        grown, otherwise = memory.recent.update(sightings, own)
        grown = [each._replace(name=each.name.removeprefix(job.scratch + "/")) for each in grown]
        return ChangeNews(
            any_changed and (otherwise or bool(grown)), writes_unseen, outside, grown, otherwise and any_changed
        )

    def without_answer(self, scene: Scene, why: str) -> ChangeNews:
        """The kernel's counters still tell whether the job writes."""
        scene.gaps.append(Unseen(self.subject, why))
        return ChangeNews(writes_unseen=True)


def files_changed(readings: Readings) -> bool:
    """Whether a file that was looked at has changed, or the job has written to one that was not, or may have."""
    changes, watched, logs = readings.find(FileChanges), readings.find(WatchedFiles), readings.find(Logs)
    if (changes and changes.changed) or (watched and watched.changed) or (logs and logs.grew):
        return True
    activity = activity_of(readings)
    if activity and (activity.traffic.into_files or activity.traffic.dirtied):
        return True
    writes_unseen = (
        (changes and (changes.writes_unseen or changes.outside))
        or (watched and watched.unseen)
        or readings.unseen(WatchedFiles)
    )
    return bool(writes_unseen and activity and activity.traffic.written)
