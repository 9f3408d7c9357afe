"""The one list of signs: each with its amount in the latest interval, its threshold and its source."""

from __future__ import annotations

from ..probes.base import Observations
from ..probes.files.probes import ChangeReading, FileChangeProbe, WatchedFileProbe
from ..probes.files.writes import kept_writes
from ..probes.gpu import GpuProbe
from ..probes.logs.new_output import NewOutput, NewOutputProbe
from ..probes.logs.probe import LogProbe
from ..probes.network.flows import Exchange, ShortTraffic
from ..probes.network.probe import ShortTrafficProbe
from ..probes.network.waits import PeerWaitProbe
from ..probes.processes.probe import ProcessProbe, judged_of
from ..probes.processes.usage import Activity
from ..probes.storage import StorageProbe, StorageWaits
from ..thresholds import BURST_SECONDS, LEAST_CPU_SECONDS, SIGNS, STORAGE_WAKES, UNEXPLAINED, Level, Sign
from .exchange import classify
from .talk import of_talk

NEEDS_FOR_LIFE = (ProcessProbe, FileChangeProbe, StorageProbe, PeerWaitProbe, ShortTrafficProbe, GpuProbe)
NEEDS_FOR_WORK = (*NEEDS_FOR_LIFE, NewOutputProbe)
_Amounts = dict[str, tuple[float, str]]  # each with its source, by the sign's name


def signs(seen: Observations, span: float) -> list[Sign]:
    """Returns the signs in the table's order; none unless the processes were seen. `span` is that of the average."""
    activity, seconds = judged_of(seen).activity, seen.interval.seconds
    if activity is None or not seconds:
        return []
    found = {**_of_cpu(activity, seconds), **_of_files(seen, activity), **_of_data(seen, activity)}
    found |= of_talk(seen, activity.traffic)
    gpus = seen.find(GpuProbe)
    found["a busy GPU"] = (gpus and gpus.busy) or 0, ""
    thresholds = {name: row.threshold for name, row in SIGNS.items()}
    thresholds["computing"] = min(thresholds["computing"], BURST_SECONDS / seconds)
    for name in ("computing", "computing by children"):
        thresholds[name] = max(thresholds[name], LEAST_CPU_SECONDS / max(span, seconds))
    return [Sign(name, SIGNS[name].level, float(found[name][0]), it, found[name][1]) for name, it in thresholds.items()]


def why_hidden(seen: Observations, level: Level) -> str:
    """Returns why signs of that level may have gone unseen, or nothing."""
    reading = seen[ProcessProbe]
    why = reading.activity.io_unavailable if reading.activity else reading.unavailable
    return why or (seen[GpuProbe].unavailable if level is Level.WORK else "")


def _of_cpu(activity: Activity, seconds: float) -> _Amounts:
    computing, program = activity.computing, activity.program
    return {
        "computing": (computing.thread / seconds, program(computing.thread_in)),
        "computing by children": (computing.children / seconds, program(computing.children_of)),
        "a busy process": (activity.cores(seconds, of_busiest=True), program(activity.busiest)),
        "a runnable thread": (bool(activity.runnable), program(activity.runnable_in)),
        "unaccounted children": (activity.spawned_unseen, ""),
        "CPU use": (activity.cores(seconds), program(activity.busiest)),
    }


def _of_files(seen: Observations, activity: Activity) -> _Amounts:
    changes, output = seen.find(FileChangeProbe) or ChangeReading(), seen.find(NewOutputProbe) or NewOutput()
    watched, logs, seconds = seen.find(WatchedFileProbe), seen.find(LogProbe), seen.interval.seconds
    writes, has_watched_changed = kept_writes(activity.traffic, changes, seconds), bool(watched and watched.gives_sign)
    has_changed = changes.changed or has_watched_changed or bool(logs and logs.grew and not changes.ignored)
    is_hidden = changes.has_hidden_writes or changes.outside or (watched and watched.unavailable)
    may_have_written = writes.written and (is_hidden or seen.unavailable(WatchedFileProbe))
    newest = changes.newest if changes.changed else ""
    is_other_change = output.is_new and not output.new_in
    is_in_sight = changes.otherwise or has_watched_changed
    return {
        "new lines": (bool(output.new_in), output.new_in),
        "file changes": (is_other_change and is_in_sight, newest),
        "writes out of sight": (is_other_change and not is_in_sight, ""),
        "writes to files": (0 if output.has_complaint else max(output.appended, writes.into_files) / seconds, newest),
        UNEXPLAINED: (output.unexplained / seconds, ""),
        "output": (bool(has_changed or writes.into_files or writes.dirtied or may_have_written), newest),
    }


def _of_data(seen: Observations, activity: Activity) -> _Amounts:
    traffic, seconds = activity.traffic, seen.interval.seconds
    short, waits = seen.find(ShortTrafficProbe) or ShortTraffic(), seen.find(StorageProbe) or StorageWaits()
    written = kept_writes(traffic, seen.find(FileChangeProbe) or ChangeReading(), seconds).written
    found: _Amounts = dict.fromkeys(("data", "data sent"), (0, ""))
    if short.exchange == Exchange.DATA:  # where the kernel counts no closed connections, the watch has no rate
        found["data"] = max(short.rate, 1), short.peer
    for flow, peer in traffic.flows:
        if classify(flow, seconds) is Exchange.DATA:
            name = "data" if flow.received >= flow.sent else "data sent"
            found[name] = max(found[name], ((flow.received + flow.sent) / seconds, peer))
    return {
        **found,
        "traffic": max((traffic.busiest_tcp / seconds, traffic.busiest_peer), (short.rate, short.peer)),
        "reads": (traffic.read / seconds, activity.program(traffic.reader)),
        "reads from storage": (traffic.fetched / seconds, ""),
        "page faults": (traffic.faulted / seconds, ""),
        "answers from storage": (waits.answered + waits.unproven * (waits.wakes >= STORAGE_WAKES), ""),
        "I/O": (max((traffic.read + written + traffic.tcp) / seconds, short.rate), ""),
    }
