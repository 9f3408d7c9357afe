"""The probes that can run on every tick, in their order: each may consult the readings of those before it."""

from __future__ import annotations

from typing import Any

from .base import Probe
from .calls import CallProbe
from .files.probes import FileChangeProbe, WatchedFileProbe
from .files.variables import VariableProbe
from .gpu import GpuProbe
from .liveness import LivenessProbe
from .logs.new_output import NewOutputProbe
from .logs.probe import LogProbe
from .network.probe import ShortTrafficProbe
from .network.waits import PeerWaitProbe
from .processes.probe import ProcessProbe
from .storage import StorageProbe

PROBES: tuple[type[Probe[Any, Any]], ...] = (
    LivenessProbe,
    ProcessProbe,
    GpuProbe,
    CallProbe,
    # These share one helper. The logs come last, since a slow pattern may use up its time.
    VariableProbe,
    WatchedFileProbe,
    FileChangeProbe,
    NewOutputProbe,
    LogProbe,
    StorageProbe,
    PeerWaitProbe,
    ShortTrafficProbe,
)
