"""What one tick leaves for the next.

The classes below are the stored format. A new field with a default keeps the version; any other change needs a new
version and a migration in `parse_state`, since running jobs outlive an upgrade.
"""

from __future__ import annotations

import os

from . import limits
from .clock import Timeline
from .probes.disk import DiskMemory
from .publish import Delivered
from .records import Record, parse_json, restore, to_json
from .results import Measurements
from .rules import Memory
from .samples import JobSample
from .verdict import Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .folder import StateFolder

FORMAT = 1
_NAME = "state.json"


class Execution(Record):
    """All that starts afresh with a new JobPid."""

    pid: int = 0
    started: int | None = None
    timeline: Timeline = Timeline()
    sample: JobSample | None = None
    lost_children: int = 0
    wakes: dict[str, int] = {}  # by tid: in how many intervals, up to two, it has run since the job last worked
    rules: Memory = Memory()
    firing: list[str] = []
    verdict: Verdict | None = None
    node_text: str = ""


class State(Record):
    format: int
    run: str
    first_started: float | None = None  # epoch time of the run's first process
    execution: Execution = Execution()
    disk: DiskMemory = DiskMemory()
    measurements: Measurements = Measurements()
    delivered: Delivered = Delivered()


def parse_state(data: bytes) -> State:
    if data.count(b"{") + data.count(b"[") > 5 * limits.THREADS:  # such a text would take a great deal of memory
        raise ValueError("it is too large")
    parsed = parse_json(data)
    if isinstance(parsed, dict) and isinstance(parsed.get("format"), int) and parsed["format"] != FORMAT:
        raise ValueError("it has another format")
    return restore(State, parsed)


def load_state(folder: StateFolder, run: str) -> tuple[State, str]:
    """This run's state, or a fresh one; and the problem, if the stored one was spoiled."""
    try:
        data = folder.read(_NAME, limits.STATE_BYTES)
        state = State(FORMAT, run) if data is None else parse_state(data)
    except (OSError, ValueError) as error:
        folder.log(f"state discarded: {error}")
        return State(FORMAT, run), "The saved state was unusable, so the clocks have started again"
    if _take_outage_mark(folder):
        state.delivered = Delivered()
        state.execution.timeline.was_running = False
    return (state if state.run == run else State(FORMAT, run)), ""


def save_state(folder: StateFolder, state: State) -> None:
    data = to_json(state)
    try:
        if len(data) > limits.STATE_BYTES:
            raise OSError(0, f"it would be larger than {limits.STATE_BYTES} bytes")
        folder.write(_NAME, data)
    except OSError:
        mark_outage(folder.path)
        raise


def mark_outage(folder_path: str) -> None:
    """The stored state now lies about what was published, and on a read-only disk cannot even be removed."""
    try:
        os.mkdir(_outage_mark(folder_path), 0o700)
    except OSError:
        pass


def _take_outage_mark(folder: StateFolder) -> bool:
    try:
        os.rmdir(_outage_mark(folder.path))
    except OSError:
        return False
    return True


def _outage_mark(folder_path: str) -> str:
    from zlib import crc32

    return f"/dev/shm/.condor_watchdog-{os.geteuid()}-{crc32(os.fsencode(folder_path)):08x}"
