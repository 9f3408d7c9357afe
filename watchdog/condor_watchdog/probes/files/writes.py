"""What the job has written, by its counters, less what went into files that do not count. This does no I/O."""

from __future__ import annotations

from typing import NamedTuple

from ...linux.procfs import PAGE_BYTES
from ..processes.usage import Traffic
from .probes import ChangeReading

_WRITEBACK_SECONDS = 5  # after which an append can dirty a file's last page anew


class Writes(NamedTuple):
    written: int
    into_files: int
    dirtied: int


def kept_writes(traffic: Traffic, changes: ChangeReading, seconds: float) -> Writes:
    written, into_files, dirtied = traffic.written, traffic.into_files, traffic.dirtied
    for writer in (traffic.writers[pid] for pid in changes.emptied_by if pid in traffic.writers):
        written, into_files = written - writer.written, into_files - writer.into_files
        dirtied -= most_dirtied(writer.cancelled, 1, seconds)  # the file's inode and bitmap get dirty too
    ignored = changes.ignored_bytes
    pages = most_dirtied(ignored, changes.ignored if ignored else 0, seconds)
    return Writes(max(0, written - ignored), max(0, into_files - ignored), max(0, dirtied - pages))


def most_dirtied(appended: int, files: int, seconds: float) -> int:
    """Returns the bytes of the pages that appending so much to so many files can make dirty."""
    return appended + int(2 * files * (2 + seconds / _WRITEBACK_SECONDS)) * PAGE_BYTES
