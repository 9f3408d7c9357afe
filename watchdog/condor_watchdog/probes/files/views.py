"""The two views of the file system in which a job's names are looked up."""

from __future__ import annotations

from ..base import Scene
from ..presence import Presence
from ..processes.probe import sample_of
from .variables import Variables, before_start
from .view import View, job_view


def jobs_view(scene: Scene) -> View:
    attendance, sample = scene.readings.find(Presence), sample_of(scene.readings)
    out_of_sight = attendance is None or attendance.first is None or bool(attendance.out_of_sight)
    return _guarded(job_view(scene.proc, scene.job, sample.processes if sample else [], out_of_sight), scene)


def own_view(scene: Scene) -> View:
    """The starter opened stdout and stderr in this one, and the job's private /tmp is a folder of it."""
    return _guarded(View(scene.proc, 0, [scene.job.iwd]), scene)


def _guarded(view: View, scene: Scene) -> View:
    values = scene.readings.find(Variables)
    view.variables = values.by_name if values else before_start(scene.job, scene.options)
    if scene.local_only:
        view.avoid_remote_mounts()
    return view
