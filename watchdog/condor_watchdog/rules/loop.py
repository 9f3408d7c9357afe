"""Nothing changes, the busy threads keep entering the kernel, and a trace shows each repeating a few idle calls."""

from __future__ import annotations

from ..activity import Activity, ThreadTime
from ..clock import Clock
from ..records import Record
from ..samples import TICKS_PER_SECOND, Trace, TracedCall
from ..settings import IDLE_CORES, Settings
from ..text import elapsed, shorten
from .base import FIRING, SUSPECTED, UNKNOWN, Finding, Observation
from .stall import IDLE_BYTES_PER_SECOND

KERNEL_SHARE = 0.1
LONGEST_CYCLE = 8
TRACED_CALLS = 4 * LONGEST_CYCLE
_ROUNDING = 2 / TICKS_PER_SECOND

# These return how much they moved.
_TRANSFERS = (
    "read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 recvfrom recvmsg recvmmsg sendto sendmsg "
    "sendmmsg sendfile splice vmsplice tee copy_file_range getdents getdents64 getrandom msgrcv mq_timedreceive "
    "process_vm_readv process_vm_writev io_submit io_getevents io_pgetevents"
)
# These may move data whatever they return (a GPU is driven by ioctl), manage memory, or read a clock.
_WORK = (
    "ioctl io_uring_enter msgsnd mq_timedsend fsync fdatasync msync sync_file_range fallocate ftruncate "
    "clone clone3 fork vfork execve "
    "mmap munmap mremap mprotect madvise brk mlock munlock mbind move_pages shmat shmdt "
    "clock_gettime gettimeofday time times getrusage"
)


class LoopMemory(Record):
    clock: Clock = Clock()
    busy: dict[str, ThreadTime] = {}  # since the clock started
    cycle: str | None = None  # what the trace showed
    denied: str = ""

    def restart(self) -> None:
        self.clock, self.busy, self.cycle = Clock(), {}, None


def judge(settings: Settings, seen: Observation, memory: LoopMemory) -> Finding:
    """SUSPECTED asks for a trace of `memory.busy`, and for `conclude`."""
    if not settings.allow_trace:
        return Finding(UNKNOWN, "this site does not allow tracing (AllowTrace)")
    activity = seen.activity
    unseen = activity.io_unseen if activity else seen.processes_unseen
    if activity is None or unseen:
        memory.restart()
        return Finding(UNKNOWN, unseen) if unseen else Finding()
    busy = _busy_threads(activity, seen.interval.seconds)
    too_short_to_tell = not busy and seen.interval.seconds * IDLE_CORES < _ROUNDING and activity.ran
    if seen.files_changed() or not (too_short_to_tell or _may_spin(busy, activity, seen.interval.seconds)):
        memory.restart()
    elif seen.interval.counts:
        if not too_short_to_tell:
            _add_up(busy, memory)
        memory.clock.advance(seen.interval)
        if memory.cycle is not None:
            return _firing(settings, memory.cycle, memory.clock.seconds)
        if memory.clock.has_reached(settings.loop_timeout):
            if memory.busy and all(_in_kernel(time, slack=0) for time in memory.busy.values()):
                return Finding(SUSPECTED)
            memory.restart()
    return Finding(UNKNOWN, memory.denied) if memory.denied else Finding()


def conclude(settings: Settings, trace: Trace, memory: LoopMemory) -> Finding:
    """Unless the trace shows a loop the clock starts again, which keeps traces a timeout apart."""
    memory.denied = trace.denied
    cycles = {tid: idle_cycle(trace.calls.get(tid, [])) for tid in memory.busy}
    if trace.denied or not all(cycles.values()):
        memory.restart()
        return Finding(UNKNOWN, trace.denied) if trace.denied else Finding()
    tid, calls = next(iter(cycles.items()))
    name = trace.names.get(tid, f"thread {tid}")
    who = f"{name} repeats" if len(cycles) == 1 else f"{len(cycles)} threads spin, and {name} repeats"
    memory.cycle = f"{who} " + shorten(", ".join(f"{call.line} = {call.result}" for call in calls), 800)
    return _firing(settings, memory.cycle, memory.clock.seconds)


def idle_cycle(calls: list[TracedCall]) -> list[TracedCall]:
    """The calls that a full trace repeats, if none of them does any work."""
    transfers, work = _TRANSFERS.split(), _WORK.split()
    if len(calls) < TRACED_CALLS or any(c.name in work or (c.name in transfers and c.result > 0) for c in calls):
        return []
    return next((calls[:size] for size in range(1, LONGEST_CYCLE + 1) if calls[size:] == calls[:-size]), [])


def _busy_threads(activity: Activity, seconds: float) -> dict[str, ThreadTime]:
    runnable = set(activity.runnable)
    enough = IDLE_CORES * seconds + _ROUNDING
    times = activity.thread_times
    return {tid: time for tid, time in times.items() if tid in runnable or time.user + time.system >= enough}


def _may_spin(busy: dict[str, ThreadTime], activity: Activity, seconds: float) -> bool:
    # CPU outside the busy threads is work too: short-lived children, or many threads that each do a little.
    elsewhere = activity.cpu - sum(time.user + time.system + _ROUNDING for time in busy.values())
    if not busy or elsewhere >= IDLE_CORES * seconds + _ROUNDING or activity.spawned_unseen:
        return False
    moves_data = activity.moved >= IDLE_BYTES_PER_SECOND * seconds
    return not moves_data and all(_in_kernel(time, slack=_ROUNDING) for time in busy.values())


def _in_kernel(time: ThreadTime, slack: float) -> bool:
    return time.system + slack >= KERNEL_SHARE * (time.user + time.system)


def _add_up(busy: dict[str, ThreadTime], memory: LoopMemory) -> None:
    if memory.cycle is not None and not busy.keys() <= memory.busy.keys():
        memory.restart()  # a thread that the trace did not see has joined
    if memory.cycle is None:
        totals = {tid: memory.busy.get(tid) or ThreadTime() for tid in busy}
        for tid, total in totals.items():
            total.user += busy[tid].user
            total.system += busy[tid].system
        memory.busy = totals


def _firing(settings: Settings, cycle: str, seconds: float) -> Finding:
    return Finding(FIRING, f"Busy with no output {elapsed(seconds, settings.loop_timeout)}: {cycle}")
