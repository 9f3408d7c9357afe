"""The two views of the file system in which a job's names are looked up."""

from __future__ import annotations

from ..base import Scene
from ..presence import Presence
from ..processes.probe import sample_of
from .variables import Variables, before_start
from .view import View, job_view


def jobs_view(scene: Scene) -> View:
    """For the names that the job's owner has given."""
    return _view(scene, for_outputs=False)


def outputs_view(scene: Scene) -> View:
    """For the sandbox, stdout and stderr, which the starter knows by names that may mean nothing to the job."""
    return _view(scene, for_outputs=True)


def _view(scene: Scene, for_outputs: bool) -> View:
    attendance, sample = scene.readings.find(Presence), sample_of(scene.readings)
    in_sight = attendance is not None and attendance.first is not None and not attendance.out_of_sight
    processes = sample.processes if sample else []
    view = job_view(scene.proc, scene.job, processes, in_sight, for_outputs, may_block=not scene.local_only)
    values = scene.readings.find(Variables)
    view.variables = values.by_name if values else before_start(scene.job, scene.options)
    if scene.local_only:
        view.avoid_remote_mounts()
    return view


def has_ended(scene: Scene) -> bool:
    """Its view has then gone with it, which is no problem to report."""
    return not scene.readings[Presence].present
