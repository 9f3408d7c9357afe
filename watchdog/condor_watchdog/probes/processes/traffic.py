"""The data that a job moved between two samples of its processes."""

from __future__ import annotations

from operator import attrgetter

from ...linux.proc import DENIED, PAGE_BYTES
from .samples import Holdings, JobSample, Process, Thread

_EVENT_BYTES = 8


class Traffic:
    """Bytes."""

    read: int = 0  # not by new processes, each of which reads its libraries
    from_storage: int = 0  # also by page faults
    written: int = 0  # to anything
    # /proc does not say where a write went, so these two are what can be inferred.
    into_files: int = 0  # written by lasting threads that dirtied a page, or have nothing else to write to
    dirtied: int = 0  # whole pages on their way to storage, of processes that wrote, and their ended children
    tcp: int = 0
    busiest_tcp: int = 0  # over one lasting connection, or over the new ones together


def measure_traffic(
    before: JobSample,
    after: JobSample,
    woken: dict[int, Process],
    threads: dict[int, list[tuple[Thread, Thread]]],
    lost: list[Process],
) -> Traffic:
    """`woken` has the earlier sample of each lasting process that ran, and `threads` both of its threads that did."""
    traffic, known = Traffic(), before.tcp or {}
    gains = {socket: max(0, total - known.get(socket, 0)) for socket, total in (after.tcp or {}).items()}
    traffic.tcp = sum(gains.values())
    lasting_gains = [gain for socket, gain in gains.items() if socket in known]
    traffic.busiest_tcp = max([traffic.tcp - sum(lasting_gains), *lasting_gains])
    if not woken and after.processes == before.processes:
        return traffic

    ends = before.processes, after.processes + lost

    def total_gain(field: str) -> int:
        """The totals include children that came and went unseen."""
        old, new = (sum(max(0, each) for each in map(attrgetter(field), processes)) for processes in ends)
        return max(0, new - old)

    own_written = 0
    for new in after.processes:
        if (old := woken.get(new.pid)) is None:
            continue
        pairs = threads[new.pid]
        # A process's counters include its ended threads, but also its ended children.
        had_children = new.child_faults != old.child_faults or old.read == DENIED
        traffic.read += sum(_gain(a.read, b.read) for a, b in pairs) if had_children else _gain(old.read, new.read)
        written, dirtied = _gain(old.written, new.written), _gain(old.dirtied, new.dirtied)
        own_written += written
        if written:  # without a write, it is a mapped file such as an idle JVM's hsperfdata
            traffic.dirtied += dirtied
        traffic.into_files += _into_files(new.pid, pairs, dirtied > 0, after.holdings)
    # The totals dip when a child is reaped in the middle of a sample.
    traffic.written = total_gain("written") or min(1, own_written)
    if any(process.fetched != DENIED for process in before.processes):  # a sample of format 1 lacks these
        traffic.from_storage = max(total_gain("fetched"), PAGE_BYTES * total_gain("major_faults"))
    return traffic


def _gain(old: int, new: int) -> int:
    return 0 if old == DENIED else max(0, new - old)


def _into_files(pid: int, pairs: list[tuple[Thread, Thread]], has_dirtied: bool, holdings: Holdings) -> int:
    """The kernel counts a page only when it becomes dirty, which is twice a minute on a disk, and never in a tmpfs."""
    written = sum(_gain(old.written, new.written) for old, new in pairs)
    if has_dirtied:
        return written
    calls = sum(_gain(old.writes, new.writes) for old, new in pairs)
    only_wakes_itself = written <= calls * (_EVENT_BYTES if pid in holdings.with_eventfd else 1)
    return 0 if only_wakes_itself or pid in holdings.with_outlet else written
