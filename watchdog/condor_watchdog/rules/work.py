"""The signs of work that several rules share: the signs of life without heartbeats, meters and monitors."""

from __future__ import annotations

from ..probes.files.changes import FileChanges
from ..probes.gpus import Gpus
from ..probes.logs.novelty import WORK_BYTES_PER_SECOND, Novelty
from ..probes.processes.activity import IDLE_BYTES_PER_SECOND, Activity
from ..probes.processes.probe import Processes
from ..probes.storage import MOST_OF_THE_TIME, StorageWaits
from .base import Seen

NEEDS = (Processes, FileChanges, Novelty, StorageWaits, Gpus)
READ_BYTES_PER_SECOND = 100_000


def is_certain(seen: Seen, activity: Activity) -> bool:
    """The signs that count however small they are."""
    return seen[Novelty].is_new or activity.spawned_unseen or seen[Gpus].is_busy


def data_efforts(seen: Seen, activity: Activity) -> dict[str, float]:
    """For each way of moving data, for how many seconds the interval's amount would be work."""
    traffic = activity.traffic
    return {
        "storage": traffic.from_storage / IDLE_BYTES_PER_SECOND,
        "answers": seen[StorageWaits] * seen.interval.seconds / MOST_OF_THE_TIME,
        "files": max(seen[Novelty].appended, traffic.into_files) / WORK_BYTES_PER_SECOND,
        "connection": traffic.busiest_tcp / WORK_BYTES_PER_SECOND,
        "reads": traffic.read / READ_BYTES_PER_SECOND,
    }


def beside_cpu(seen: Seen, activity: Activity) -> bool:
    """Whether the latest interval had any sign of work but CPU."""
    return is_certain(seen, activity) or max(data_efforts(seen, activity).values()) > seen.interval.seconds


def blindness(seen: Seen) -> str:
    """Why work may have gone unseen."""
    news = seen[Processes]
    return (news.activity.io_unseen if news.activity else news.unseen) or seen[Gpus].unseen
