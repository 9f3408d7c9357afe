"""What a job used between two samples of its processes: CPU, threads that ran, and data."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from operator import attrgetter

from ...linux.procfs import DENIED, PAGE_BYTES, TICKS_PER_SECOND
from ..network.flows import Exchange, Flow, classify
from .computing import ROUNDING_SECONDS, Computing, measure_computing, thread_seconds
from .sample import JobSample, OpenFiles, Process, Thread, runtime_pids

_EVENT_BYTES = 8
# Below these a job does next to nothing.
IDLE_CORES = 0.05
IDLE_BYTES_PER_SECOND = 100

# One ended orphan is an event; after this many the job is taken to make them all the time.
HABITUAL_LOSSES = 2
_HOUSEKEEPING_TICKS = 5  # of CPU, which a container's runtime may use between two samples
# Below these rates, data from storage may be pages that the kernel had dropped. A short interval counts as this long.
_FETCHED_BYTES_PER_SECOND, _FAULTED_BYTES_PER_SECOND, _SHORTEST_SECONDS = 1000, 10_000, 30
_READ_AROUND_BYTES = 2 << 20  # that one page fault may fetch


class Traffic:
    """The bytes that a job has moved in one interval."""

    read: int = 0  # not by new processes, each of which reads its libraries
    from_storage: int = 0  # also by page faults
    written: int = 0  # to anything
    # /proc does not say where a write went, so these two are what can be inferred.
    into_files: int = 0  # written by lasting threads that dirtied a page, or have nothing else to write to
    dirtied: int = 0  # whole pages on their way to storage, of processes that wrote, and their ended children
    tcp: int = 0
    busiest_tcp: int = 0  # over one lasting connection, or over the new ones together
    exchange: Exchange = Exchange.NONE  # the most that passed over a connection to a peer outside the job


def measure_traffic(
    before: JobSample,
    after: JobSample,
    woken: dict[int, Process],
    threads: dict[int, list[tuple[Thread, Thread]]],
    lost: list[Process],
    seconds: float,
) -> Traffic:
    """Returns the traffic. `woken` has the earlier sample of each process that ran, and `threads` both of theirs."""
    traffic, known = Traffic(), before.tcp or {}
    gains = {socket: max(0, total - known.get(socket, 0)) for socket, total in (after.tcp or {}).items()}
    traffic.tcp = sum(gains.values())
    lasting_gains = [gain for socket, gain in gains.items() if socket in known]
    traffic.busiest_tcp = max([traffic.tcp - sum(lasting_gains), *lasting_gains])
    for socket, flow in after.flows.items():
        if gains[socket] and (socket in before.flows or socket not in known):  # release 1.1 stored no flows
            traffic.exchange = max(traffic.exchange, classify(flow.since(before.flows.get(socket, Flow())), seconds))
    if not woken and after.processes == before.processes:
        return traffic

    ends = before.processes, after.processes + lost

    def total_gain(field: str) -> int:
        """Returns the gain of the totals, which include children that came and went unseen."""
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
        # The kernel counts a fault's bytes as it begins, and the fault only once it has ended.
        has_just_woken = any(old.state == "S" and new.state in "DR" for pairs in threads.values() for old, new in pairs)
        faults = total_gain("major_faults") + has_just_woken
        traffic.from_storage = _from_storage(total_gain("fetched"), faults, traffic, seconds)
    return traffic


def _from_storage(fetched: int, faults: int, traffic: Traffic, seconds: float) -> int:
    """Returns the bytes from storage, or 0 where they may be pages that are read again after a reclaim.

    Those are the job's own code, and the last page of each log, which the kernel must fetch to add a line to it.
    """
    seconds = max(seconds, _SHORTEST_SECONDS)
    if PAGE_BYTES * faults >= _FAULTED_BYTES_PER_SECOND * seconds:
        return max(fetched, PAGE_BYTES * faults)
    asked_for = max(min(fetched, traffic.read), fetched - _READ_AROUND_BYTES * faults - traffic.dirtied)
    return asked_for if asked_for >= _FETCHED_BYTES_PER_SECOND * seconds else 0


def _gain(old: int, new: int) -> int:
    return 0 if old == DENIED else max(0, new - old)


def _into_files(pid: int, pairs: list[tuple[Thread, Thread]], has_dirtied: bool, holdings: OpenFiles) -> int:
    """Returns what went into files. The kernel counts a page only as it becomes dirty, and never in a tmpfs."""
    written = sum(_gain(old.written, new.written) for old, new in pairs)
    calls = sum(_gain(old.writes, new.writes) for old, new in pairs)
    # An event loop, such as Go's or Node's, wakes itself through a pipe or an eventfd, and reads those bytes back.
    most_wakes = calls * (_EVENT_BYTES if pid in holdings.with_eventfd else 1)
    if not has_dirtied and (written <= most_wakes or pid in holdings.with_outlet):
        return 0
    read = sum(_gain(old.read, new.read) for old, new in pairs)
    return written - read if read <= most_wakes and read < written else written


@dataclass
class ThreadTime:
    """The CPU seconds of one thread."""

    user: float = 0
    system: float = 0


class Activity:
    """What the whole job did in one interval."""

    def __init__(self) -> None:
        self.cpu = 0.0  # seconds
        self.busiest_cpu = 0.0  # of one process with its ended children
        self.computing = Computing()
        self.traffic = Traffic()
        self.ran = False
        self.woken: list[str] = []  # the lasting threads that ran
        self.born: list[str] = []  # the threads that are new
        self.runnable: list[str] = []  # the threads that were runnable at both ends
        self.thread_times: dict[str, ThreadTime] = {}  # of those, and of others that used CPU
        self.lost_children = 0  # processes that ended and took their CPU time with them
        self.cpu_hidden = False  # children may have used CPU that nobody counted
        self.spawned_unseen = False  # and there were such children
        self.io_unavailable = ""

    @property
    def moved(self) -> int:
        """Bytes of reads, writes, TCP payload and data from storage."""
        traffic = self.traffic
        return max(traffic.read, traffic.from_storage) + traffic.written + traffic.tcp


def has_run(before: Thread | None, after: Thread) -> bool:
    """Returns whether a thread has run. Its counters lag by a scheduler tick, so runnable counts too."""
    return before is None or after.state == "R" or (before.runtime, before.switches) != (after.runtime, after.switches)


def measure(before: JobSample, after: JobSample, earlier_losses: int = 0, seconds: float = 0) -> Activity:
    activity = Activity()
    earlier = {process.pid: process for process in before.processes}
    now = {process.pid: process for process in after.processes}
    lasting = {pid: old for pid, old in earlier.items() if pid in now and now[pid].started == old.started}
    resting = {pid for pid in runtime_pids(after) if pid in lasting and _only_kept_house(lasting[pid], now[pid])}
    old_threads, threads = ([each for each in sample.threads if each.pid not in resting] for sample in (before, after))
    active, pairs = _measure_threads(old_threads, threads, lasting, activity)
    activity.ran = bool(active) or len(threads) != len(old_threads)
    lost = []
    if activity.ran:
        lost = [old for pid, old in earlier.items() if pid not in lasting and _was_lost(old, earlier, now)]
        _measure_cpu(earlier, now, lasting, lost, activity)
        activity.computing = measure_computing([(lasting[pid], now[pid], own) for pid, own in pairs.items()])
        if before.cgroup_cpu is not None and after.cgroup_cpu is not None:
            unattributed = after.cgroup_cpu - before.cgroup_cpu - activity.cpu
            activity.cpu, activity.busiest_cpu = (
                activity.cpu + max(0, unattributed),
                max(activity.busiest_cpu, unattributed),
            )
        else:
            activity.lost_children = len(lost)
            _note_hidden_children(now, lasting, active, earlier_losses >= HABITUAL_LOSSES, activity)
        if after.tcp is None:
            activity.io_unavailable = "the traffic on the job's TCP sockets cannot be counted"
    activity.traffic = measure_traffic(before, after, {pid: lasting[pid] for pid in pairs}, pairs, lost, seconds)
    return activity


def _only_kept_house(old: Process, new: Process) -> bool:
    """Returns whether a runtime did next to nothing. The job's own program may share its name."""
    return new.cpu - old.cpu <= _HOUSEKEEPING_TICKS and new.child_faults == old.child_faults and new.state != "R"


def _measure_threads(
    before: list[Thread], after: list[Thread], lasting: dict[int, Process], activity: Activity
) -> tuple[set[int], dict[int, list[tuple[Thread, Thread]]]]:
    """Returns the pids of the processes that ran; and by pid, both samples of each lasting thread that did."""
    earlier = {thread.tid: thread for thread in before if thread.pid in lasting}
    active, pairs = set(), defaultdict(list)
    for thread in after:
        old = earlier.get(thread.tid)
        if not has_run(old, thread):
            continue
        active.add(thread.pid)
        if old is None:
            activity.born.append(str(thread.tid))
            continue
        pairs[thread.pid].append((old, thread))
        activity.woken.append(str(thread.tid))
        if old.read == thread.read == DENIED:  # at one end only, it is a process caught in exec or exit
            activity.io_unavailable = f"the kernel denies the I/O counters of pid {thread.pid}"
        runnable = old.state == thread.state == "R"
        if runnable:
            activity.runnable.append(str(thread.tid))
        if runnable or thread.user + thread.system > old.user + old.system:
            activity.thread_times[str(thread.tid)] = ThreadTime(
                max(0, thread.user - old.user) / TICKS_PER_SECOND, max(0, thread.system - old.system) / TICKS_PER_SECOND
            )
    return active, pairs


def _was_lost(ended: Process, earlier: dict[int, Process], now: dict[int, Process]) -> bool:
    """Returns whether an ended process left its counters to nobody in the job."""
    if ended.parent not in earlier or earlier[ended.parent].ignores_children:
        return True
    # SA_NOCLDWAIT does not show in /proc. But any child that was waited for leaves its page faults behind.
    return ended.parent in now and now[ended.parent].child_faults == 0


def _measure_cpu(
    earlier: dict[int, Process],
    now: dict[int, Process],
    lasting: dict[int, Process],
    lost: list[Process],
    activity: Activity,
) -> None:
    # The totals include children that came and went unseen. They dip when a child is reaped in the middle
    # of a sample, so each process's own gain is the floor.
    def total(*processes: Process) -> int:
        return sum(process.cpu + process.child_cpu for process in processes)

    own = sum(process.cpu - (lasting[pid].cpu if pid in lasting else 0) for pid, process in now.items())
    activity.cpu = max(0, own, total(*now.values(), *lost) - total(*earlier.values())) / TICKS_PER_SECOND
    gains = (total(process) - (total(lasting[pid]) if pid in lasting else 0) for pid, process in now.items())
    activity.busiest_cpu = min(activity.cpu, max(gains, default=0) / TICKS_PER_SECOND)


def _note_hidden_children(
    now: dict[int, Process], lasting: dict[int, Process], active: set[int], habitual: bool, activity: Activity
) -> None:
    careless = [pid for pid in active if pid in now and now[pid].ignores_children]
    reaped = any(now[pid].child_faults != old.child_faults for pid, old in lasting.items())
    activity.cpu_hidden = bool(activity.lost_children or careless or (habitual and reaped))
    # A fork leaves page faults in the parent even where its child is gone before any tick.
    forked = any(pid in lasting and now[pid].faults != lasting[pid].faults for pid in careless)
    activity.spawned_unseen = activity.cpu_hidden and bool(
        activity.lost_children or len(now) > len(lasting) or forked or habitual
    )


class CpuUsage:
    def __init__(self, before: JobSample, after: JobSample) -> None:
        earlier = {thread.tid: thread for thread in before.threads}
        self.pids: dict[int, int] = {}  # of the threads that ran
        self.seconds: dict[int, float] = {}
        for thread in after.threads:
            if has_run(old := earlier.get(thread.tid), thread):
                self.pids[thread.tid], self.seconds[thread.tid] = thread.pid, thread_seconds(old, thread)
        self._before, self._after = before, after

    def of(self, tids: Collection[int]) -> float:
        return sum(self.seconds.get(tid, 0) for tid in tids)

    def outside(self, pids: Collection[int]) -> float:
        """Returns the CPU of all other processes, and of everybody's children that have ended."""
        earlier = {(process.pid, process.started): process for process in self._before.processes}
        own = children = 0
        for process in self._after.processes:
            old = earlier.get((process.pid, process.started))
            children += process.child_cpu - (old.child_cpu if old else 0)
            own += 0 if process.pid in pids else process.cpu - (old.cpu if old else 0)
        threads = self.of([tid for tid, pid in self.pids.items() if pid not in pids])
        return max(threads, own / TICKS_PER_SECOND - ROUNDING_SECONDS) + children / TICKS_PER_SECOND

    def used_tcp(self) -> bool:
        known = self._before.tcp or {}
        return any(total > known.get(socket, 0) for socket, total in (self._after.tcp or {}).items())
