"""Which probes look on every tick, and in what order: each may consult the readings of those before it."""

from __future__ import annotations

from typing import Any

from ..settings.setting import Options
from .base import FileProbe, Probe
from .files.changes import FileChanges
from .files.variables import Variables
from .files.watched import WatchedFiles
from .gpus import Gpus
from .logs.probe import Logs
from .presence import Presence
from .processes.probe import Processes
from .storage import StorageWaits
from .waits.wakes import Wakes

_OF_PROCESSES = (Presence, Processes, Gpus)
_OF_FILES = (Variables, WatchedFiles, FileChanges)
# Of those that share a helper the logs come last, since a slow pattern may use up its time.
_LAST = (Logs, StorageWaits, Wakes)
# Those that others consult. Any other probe is known only to the rules that need it.
SHARED: tuple[type[Probe[Any, Any]], ...] = (*_OF_PROCESSES, *_OF_FILES, *_LAST)


def due_probes(options: Options, needed: list[type[Probe[Any, Any]]]) -> list[Probe[Any, Any]]:
    others = [probe for probe in dict.fromkeys(needed) if probe not in SHARED]
    of_files = [probe for probe in others if issubclass(probe, FileProbe)]
    of_processes = [probe for probe in others if probe not in of_files]
    in_order: list[type[Probe[Any, Any]]] = [*_OF_PROCESSES, *of_processes, *_OF_FILES, *of_files, *_LAST]
    return [probe() for probe in in_order if probe in needed or probe.is_wanted(options)]
