"""What a job did between two samples of its processes."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from ...linux.proc import DENIED, TICKS_PER_SECOND
from .samples import JobSample, Process, Thread, runtime_pids
from .traffic import Traffic, measure_traffic

# Below these a job does next to nothing.
IDLE_CORES = 0.05
IDLE_BYTES_PER_SECOND = 100

# One ended orphan is an event; after this many the job is taken to make them all the time.
HABITUAL_LOSSES = 2
_HOUSEKEEPING_TICKS = 5  # of CPU, which a container's runtime may use between two samples


@dataclass(eq=False, repr=False)
class ThreadTime:
    """CPU seconds."""

    user: float = 0
    system: float = 0


class Activity:
    """Of the whole job, in one interval."""

    def __init__(self) -> None:
        self.cpu = 0.0  # seconds
        self.busiest_cpu = 0.0  # of one process with its ended children
        self.traffic = Traffic()
        self.ran = False
        self.woken: list[str] = []  # the lasting threads that ran
        self.runnable: list[str] = []  # the threads that were runnable at both ends
        self.thread_times: dict[str, ThreadTime] = {}  # of those, and of others that used CPU
        self.lost_children = 0  # processes that ended and took their CPU time with them
        self.cpu_hidden = False  # children may have used CPU that nobody counted
        self.spawned_unseen = False  # and there were such children
        self.io_unseen = ""

    @property
    def moved(self) -> int:
        """Bytes of reads, writes, TCP payload and data from storage."""
        traffic = self.traffic
        return max(traffic.read, traffic.from_storage) + traffic.written + traffic.tcp


def has_run(before: Thread | None, after: Thread) -> bool:
    """The counters of a thread on a CPU lag by a scheduler tick, so runnable counts as having run."""
    return before is None or after.state == "R" or (before.runtime, before.switches) != (after.runtime, after.switches)


def measure(before: JobSample, after: JobSample, earlier_losses: int = 0) -> Activity:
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
            activity.io_unseen = "the traffic on the job's TCP sockets cannot be counted"
    activity.traffic = measure_traffic(before, after, {pid: lasting[pid] for pid in pairs}, pairs, lost)
    return activity


def _only_kept_house(old: Process, new: Process) -> bool:
    """A program of the job's own may share a runtime's name, so one that works or runs children does count."""
    return new.cpu - old.cpu <= _HOUSEKEEPING_TICKS and new.child_faults == old.child_faults and new.state != "R"


def _measure_threads(
    before: list[Thread], after: list[Thread], lasting: dict[int, Process], activity: Activity
) -> tuple[set[int], dict[int, list[tuple[Thread, Thread]]]]:
    """The pids of the processes that ran; and by pid, both samples of each lasting thread that did."""
    earlier = {thread.tid: thread for thread in before if thread.pid in lasting}
    active, pairs = set(), defaultdict(list)
    for thread in after:
        old = earlier.get(thread.tid)
        if not has_run(old, thread):
            continue
        active.add(thread.pid)
        if old is None:
            continue
        pairs[thread.pid].append((old, thread))
        activity.woken.append(str(thread.tid))
        if old.read == thread.read == DENIED:  # at one end only, it is a process caught in exec or exit
            activity.io_unseen = f"the kernel denies the I/O counters of pid {thread.pid}"
        runnable = old.state == thread.state == "R"
        if runnable:
            activity.runnable.append(str(thread.tid))
        if runnable or thread.user + thread.system > old.user + old.system:
            activity.thread_times[str(thread.tid)] = ThreadTime(
                max(0, thread.user - old.user) / TICKS_PER_SECOND, max(0, thread.system - old.system) / TICKS_PER_SECOND
            )
    return active, pairs


def _was_lost(ended: Process, earlier: dict[int, Process], now: dict[int, Process]) -> bool:
    """Whether an ended process left its counters to nobody in the job."""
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
