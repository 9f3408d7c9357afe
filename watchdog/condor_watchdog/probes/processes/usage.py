"""What a job used between two samples of its processes: CPU, threads that ran, and data."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from ...linux.procfs import DENIED, PAGE_BYTES, TICKS_PER_SECOND
from ..network.flows import Flow
from .computing import ROUNDING_SECONDS, Computing, is_starved, measure_computing, thread_seconds
from .open_files import owner_of
from .sample import JobSample, OpenFiles, Process, Thread, runtime_pids

_EVENT_BYTES = 8
# One ended orphan is an event; after this many the job is taken to make them all the time.
HABITUAL_LOSSES = 2
_HOUSEKEEPING_TICKS = 5  # of CPU, which a container's runtime may use between two samples
_READ_AROUND_BYTES = 2 << 20  # that one page fault may fetch


class Writer(NamedTuple):
    """The bytes of one process's lasting threads."""

    written: int
    into_files: int
    cancelled: int  # dirtied, and dropped before they were stored
    switches: int  # of the thread that ran most often, among those that wrote


class Traffic:
    """The bytes that a job has moved in one interval."""

    read: int = 0  # not by new processes, each of which reads its libraries
    reader: int = 0  # the process that read the most
    fetched: int = 0  # from storage, on request
    faulted: int = 0  # from storage, by page faults
    written: int = 0  # to anything but lasting connections
    # /proc does not say where a write went, so these two are what can be inferred.
    into_files: int = 0  # written by lasting threads that dirtied a page, or have nothing else to write to
    dirtied: int = 0  # whole pages on their way to storage, of processes that wrote, and their ended children
    writers: Mapping[int, Writer] = {}  # by pid
    tcp: int = 0
    busiest_tcp: int = 0  # over one lasting connection, or over the new ones together
    busiest_peer: str = ""
    flows: Sequence[tuple[Flow, str]] = ()  # what passed to and from each peer outside the job, and its address


def measure_traffic(
    before: JobSample,
    after: JobSample,
    woken: dict[int, Process],
    threads: dict[int, list[tuple[Thread, Thread]]],
    lost: list[Process],
) -> Traffic:
    """Returns the traffic. `woken` has the earlier sample of each process that ran, and `threads` both of theirs."""
    traffic, known = Traffic(), before.tcp or {}
    gains = {socket: max(0, total - known.get(socket, 0)) for socket, total in (after.tcp or {}).items()}
    traffic.tcp = sum(gains.values())
    lasting_gains = [gain for socket, gain in gains.items() if socket in known]
    traffic.busiest_tcp = max([traffic.tcp - sum(lasting_gains), *lasting_gains])
    traffic.busiest_peer = after.peers.get(max(gains, key=gains.__getitem__, default=""), "")
    flows = {
        socket: flow.since(before.flows.get(socket, Flow()))
        for socket, flow in after.flows.items()
        if gains[socket] and (socket in before.flows or socket not in known)  # release 1.1 stored no flows
    }
    traffic.flows = [(flow, after.peers.get(socket, "")) for socket, flow in flows.items()]
    if not woken and after.processes == before.processes:
        return traffic

    ends = before.processes, after.processes + lost

    def total_gain(field: str) -> int:
        """Returns the gain of the totals, which include children that came and went unseen."""
        old, new = (sum(max(0, each) for each in map(attrgetter(field), processes)) for processes in ends)
        return max(0, new - old)

    own_written = most_read = into_sockets = 0
    by_owner: dict[int, list[Flow]] = defaultdict(list)
    for socket, flow in flows.items():
        by_owner[owner_of(after.holdings.sockets.get(socket, ""))].append(flow)
    traffic.writers = writers = {}
    for new in after.processes:
        if (old := woken.get(new.pid)) is None:
            continue
        pairs = threads[new.pid]
        # A process's counters include its ended threads, but also its ended children.
        had_children = new.child_faults != old.child_faults or old.read == DENIED
        read = sum(_gain(a.read, b.read) for a, b in pairs) if had_children else _gain(old.read, new.read)
        traffic.read += read
        most_read, traffic.reader = max((most_read, traffic.reader), (read, new.pid))
        written, dirtied = _gain(old.written, new.written), _gain(old.dirtied, new.dirtied)
        if not written:  # dirty pages are then a mapped file's, such as an idle JVM's hsperfdata
            continue
        sent, into_files = _where_written(new.pid, pairs, dirtied > 0, by_owner[new.pid], after.holdings)
        own_written, into_sockets = own_written + written - sent, into_sockets + sent
        traffic.dirtied, traffic.into_files = traffic.dirtied + dirtied, traffic.into_files + into_files
        switches = max((b.switches - a.switches for a, b in pairs if b.written != a.written), default=0)
        by_threads = sum(_gain(a.written, b.written) for a, b in pairs)
        writers[new.pid] = Writer(by_threads - sent, into_files, _gain(old.cancelled, new.cancelled), switches)
    # The totals dip when a child is reaped in the middle of a sample.
    traffic.written = max(total_gain("written") - into_sockets, min(1, own_written))
    if any(process.fetched != DENIED for process in before.processes):  # a sample of format 1 lacks these
        fetched, faults = total_gain("fetched"), total_gain("major_faults")
        # The kernel counts a fault's bytes as it begins, and the fault only once it has ended.
        has_just_woken = any(old.state == "S" and new.state in "DR" for pairs in threads.values() for old, new in pairs)
        # After a reclaim the kernel fetches the job's code again, and the last page of a log to add a line to it.
        again = _READ_AROUND_BYTES * (faults + has_just_woken) + traffic.dirtied
        traffic.fetched, traffic.faulted = max(min(fetched, traffic.read), fetched - again), PAGE_BYTES * faults
    return traffic


def _gain(old: int, new: int) -> int:
    return 0 if old == DENIED else max(0, new - old)


def _where_written(
    pid: int, pairs: list[tuple[Thread, Thread]], has_dirtied: bool, flows: list[Flow], holdings: OpenFiles
) -> tuple[int, int]:
    """Returns what went into lasting connections, and into files. The kernel counts no dirty page of a tmpfs."""
    written = sum(_gain(old.written, new.written) for old, new in pairs)
    read = sum(_gain(old.read, new.read) for old, new in pairs)
    # `send` and `recv` are not counted. OpenSSL, Node and Go use `write` and `read`, which are.
    sent, received = sum(flow.sent for flow in flows), sum(flow.received for flow in flows)
    sent, received = (min(sent, written), received) if 0 < received <= read + len(flows) else (0, 0)  # FIN is a byte
    written, read = written - sent, max(0, read - received)
    calls = sum(_gain(old.writes, new.writes) for old, new in pairs)
    # An event loop, such as Go's or Node's, wakes itself through a pipe or an eventfd, and reads those bytes back.
    most_wakes = calls * (_EVENT_BYTES if pid in holdings.with_eventfd else 1)
    if not has_dirtied and (written <= most_wakes or pid in holdings.with_outlet):
        return sent, 0
    return sent, written - read if read <= most_wakes and read < written else written


@dataclass(eq=False, repr=False)
class ThreadTime:
    """The CPU seconds of one thread."""

    user: float = 0
    system: float = 0


class Activity:
    """What the whole job did in one interval."""

    def __init__(self) -> None:
        self.cpu = 0.0  # seconds
        self.busiest_cpu = 0.0  # of one process with its ended children
        self.busiest = self.runnable_in = 0  # the pids of that process, and of one with a runnable thread
        self.programs: dict[str, str] = {}  # their names
        self.computing = Computing()
        self.traffic = Traffic()
        self.ran = False
        self.woken: list[str] = []  # the lasting threads that ran
        self.born: list[str] = []  # the threads that are new
        self.runnable: list[str] = []  # the threads that were runnable at both ends, and hardly slept
        self.thread_times: dict[str, ThreadTime] = {}  # of those, and of others that used CPU
        self.lost_children = 0  # processes that ended and took their CPU time with them
        self.cpu_hidden = False  # children may have used CPU that nobody counted
        self.spawned_unseen = False  # and there were such children
        self.io_unavailable = ""

    def program(self, pid: int) -> str:
        return self.programs.get(str(pid), "")

    def cores(self, seconds: float, of_busiest: bool = False) -> float:
        """Returns the CPU use less the rounding of /proc, which in a very short interval would look like work."""
        used = self.busiest_cpu if of_busiest else self.cpu
        return max(0, used - 1 / TICKS_PER_SECOND) / seconds if seconds else 0


def has_run(before: Thread | None, after: Thread) -> bool:
    """Returns whether a thread has run. Its counters lag by a scheduler tick, so runnable counts too."""
    return before is None or after.state == "R" or (before.runtime, before.switches) != (after.runtime, after.switches)


def measure(before: JobSample, after: JobSample, earlier_losses: int = 0) -> Activity:
    activity = Activity()
    activity.programs = after.holdings.programs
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
            activity.cpu += max(0, unattributed)
            activity.busiest_cpu, activity.busiest = max((activity.busiest_cpu, activity.busiest), (unattributed, 0))
        else:
            activity.lost_children = len(lost)
            _note_hidden_children(now, lasting, active, earlier_losses >= HABITUAL_LOSSES, activity)
        if after.tcp is None:
            activity.io_unavailable = "the traffic on the job's TCP sockets cannot be counted"
    activity.traffic = measure_traffic(before, after, {pid: lasting[pid] for pid in pairs}, pairs, lost)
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
        if runnable := is_starved(old, thread):
            activity.runnable.append(str(thread.tid))
            activity.runnable_in = thread.pid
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
    gains = ((total(each) - (total(lasting[pid]) if pid in lasting else 0), pid) for pid, each in now.items())
    ticks, activity.busiest = max(gains, default=(0, 0))
    activity.busiest_cpu = min(activity.cpu, ticks / TICKS_PER_SECOND)


def _note_hidden_children(
    now: dict[int, Process], lasting: dict[int, Process], active: set[int], habitual: bool, activity: Activity
) -> None:
    careless = [pid for pid in active if pid in now and now[pid].ignores_children]
    reaped = any(now[pid].child_faults != old.child_faults for pid, old in lasting.items())
    activity.cpu_hidden = bool(activity.lost_children or careless or (habitual and reaped))
    # A fork leaves page faults in the parent even where its child is gone before any tick.
    forked = any(pid in lasting and now[pid].faults != lasting[pid].faults for pid in careless)
    has_children = activity.lost_children or len(now) > len(lasting) or forked or habitual
    activity.spawned_unseen = activity.cpu_hidden and bool(has_children)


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
