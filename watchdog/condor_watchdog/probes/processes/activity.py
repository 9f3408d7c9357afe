"""What a job did between two samples of its processes."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...linux.proc import DENIED, TICKS_PER_SECOND
from .samples import JobSample, Process, Thread

# Below these a job does next to nothing.
IDLE_CORES = 0.05
IDLE_BYTES_PER_SECOND = 100

# One ended orphan is an event; after this many the job is taken to make them all the time.
HABITUAL_LOSSES = 2


@dataclass
class ThreadTime:
    """CPU seconds."""

    user: float = 0
    system: float = 0


@dataclass
class Activity:
    """Of the whole job, in one interval."""

    cpu: float = 0  # seconds
    moved: int = 0  # bytes of writes, reads and TCP payload
    wrote: bool = False
    ran: bool = False
    woken: list[str] = field(default_factory=list)  # the lasting threads that ran
    runnable: list[str] = field(default_factory=list)  # the threads that were runnable at both ends
    thread_times: dict[str, ThreadTime] = field(default_factory=dict)  # of those, and of others that used CPU
    lost_children: int = 0  # processes that ended and took their CPU time with them
    cpu_hidden: bool = False  # children may have used CPU that nobody counted
    spawned_unseen: bool = False  # and there were such children
    io_unseen: str = ""


def has_run(before: Thread | None, after: Thread) -> bool:
    """The counters of a thread on a CPU lag by a scheduler tick, so runnable counts as having run."""
    return before is None or after.state == "R" or (before.runtime, before.switches) != (after.runtime, after.switches)


def measure(before: JobSample, after: JobSample, earlier_losses: int = 0) -> Activity:
    activity = Activity()
    earlier = {process.pid: process for process in before.processes}
    now = {process.pid: process for process in after.processes}
    lasting = {pid: old for pid, old in earlier.items() if pid in now and now[pid].started == old.started}
    active = _measure_threads(before, after, lasting, activity)
    activity.ran = bool(active) or len(after.threads) != len(before.threads)
    if activity.ran:
        lost = [old for pid, old in earlier.items() if pid not in lasting and _was_lost(old, earlier, now)]
        _measure_processes(earlier, now, lasting, lost, activity)
        if before.cgroup_cpu is not None and after.cgroup_cpu is not None:
            activity.cpu = max(activity.cpu, after.cgroup_cpu - before.cgroup_cpu)
        else:
            activity.lost_children = len(lost)
            _note_hidden_children(now, lasting, active, earlier_losses >= HABITUAL_LOSSES, activity)
    if after.tcp is not None:
        known = before.tcp or {}
        activity.moved += sum(max(0, total - known.get(socket, 0)) for socket, total in after.tcp.items())
    elif activity.ran:
        activity.io_unseen = "the traffic on the job's TCP sockets cannot be counted"
    return activity


def _measure_threads(before: JobSample, after: JobSample, lasting: dict[int, Process], activity: Activity) -> set[int]:
    """The pids of the processes that ran."""
    earlier = {thread.tid: thread for thread in before.threads if thread.pid in lasting}
    active = set()
    for thread in after.threads:
        old = earlier.get(thread.tid)
        if not has_run(old, thread):
            continue
        active.add(thread.pid)
        if old is None:
            continue  # a new process reads its libraries, which is no work
        activity.woken.append(str(thread.tid))
        if old.read == thread.read == DENIED:  # at one end only, it is a process caught in exec or exit
            activity.io_unseen = f"the kernel denies the I/O counters of {lasting[thread.pid].name} (pid {thread.pid})"
        elif old.read != DENIED:
            activity.moved += max(0, thread.read - old.read)
        runnable = old.state == thread.state == "R"
        if runnable:
            activity.runnable.append(str(thread.tid))
        if runnable or thread.user + thread.system > old.user + old.system:
            activity.thread_times[str(thread.tid)] = ThreadTime(
                max(0, thread.user - old.user) / TICKS_PER_SECOND, max(0, thread.system - old.system) / TICKS_PER_SECOND
            )
    return active


def _was_lost(ended: Process, earlier: dict[int, Process], now: dict[int, Process]) -> bool:
    """Whether an ended process left its counters to nobody in the job."""
    if ended.parent not in earlier or earlier[ended.parent].ignores_children:
        return True
    # SA_NOCLDWAIT does not show in /proc. But any child that was waited for leaves its page faults behind.
    return ended.parent in now and now[ended.parent].child_faults == 0


def _measure_processes(
    earlier: dict[int, Process],
    now: dict[int, Process],
    lasting: dict[int, Process],
    lost: list[Process],
    activity: Activity,
) -> None:
    # The totals include children that came and went unseen. They dip when a child is reaped in the middle
    # of a sample, so each process's own gain is the floor.
    def total_cpu(processes: list[Process]) -> int:
        return sum(process.cpu + process.child_cpu for process in processes)

    def total_written(processes: list[Process]) -> int:
        return sum(max(0, process.written) for process in processes)

    old, new = list(earlier.values()), [*now.values(), *lost]
    own_cpu = sum(process.cpu - (lasting[pid].cpu if pid in lasting else 0) for pid, process in now.items())
    activity.cpu = max(0, own_cpu, total_cpu(new) - total_cpu(old)) / TICKS_PER_SECOND
    written = max(0, total_written(new) - total_written(old))
    activity.moved += written
    activity.wrote = written > 0 or any(now[pid].written > old.written >= 0 for pid, old in lasting.items())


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
