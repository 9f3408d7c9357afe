"""The probes that can look on every tick, in their order: each may consult the readings of those before it."""

from __future__ import annotations

from typing import Any

from .base import Probe
from .files.changes import FileChanges
from .files.variables import Variables
from .files.watched import WatchedFiles
from .gpus import Gpus
from .logs.novelty import Novelty
from .logs.probe import Logs
from .presence import Presence
from .processes.probe import Processes
from .storage import StorageWaits
from .waits.calls import Calls
from .waits.wakes import Wakes

# Of those that share a helper the logs come last, since a slow pattern may use up its time.
PROBES: tuple[type[Probe[Any, Any]], ...] = (
    Presence,
    Processes,
    Gpus,
    Calls,
    Variables,
    WatchedFiles,
    FileChanges,
    Novelty,
    Logs,
    StorageWaits,
    Wakes,
)
