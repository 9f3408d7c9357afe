"""Nothing changes, the busy threads keep entering the kernel, and a trace shows each repeating a few idle calls."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Optional

from ..linux.syscalls import TracedCall
from ..probes.base import Observations
from ..probes.files.probes import FileChangeProbe
from ..probes.gpu import GpuProbe
from ..probes.processes.computing import ROUNDING_SECONDS
from ..probes.processes.probe import ProcessProbe
from ..probes.processes.usage import Activity, ThreadTime
from ..probes.trace import Trace, TraceProbe
from ..settings import kinds
from ..settings.spec import MAY_LOOK_IDLE, Options, Setting
from ..signs.journal import shows_beside_cpu
from ..signs.signs import why_hidden
from ..text import elapsed, shorten
from ..thresholds import IDLE_CORES, KERNEL_SHARE, Level
from .base import FIRING, UNKNOWN, Clock, Finding, ProbeRequest, Rule, Words, after_full_scan

TIMEOUT = Setting(
    "LoopTimeout",
    kinds.TIMEOUT,
    "stuck after this long in a loop of calls; consents to tracing",
    no_site_default_for=MAY_LOOK_IDLE,
)

LONGEST_CYCLE = 8
TRACED_CALLS = 4 * LONGEST_CYCLE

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


@dataclass(eq=False, repr=False)
class LoopState:
    """For how long the passive signs have held, and what the trace then showed."""

    clock: Clock = field(default_factory=Clock)
    busy: dict[str, ThreadTime] = field(default_factory=dict)  # since the clock started
    cycle: Optional[str] = None
    denied: str = ""
    call: str = ""  # the first of the cycle

    def restart(self) -> None:
        self.clock, self.busy, self.cycle = Clock(), {}, None


class Loop(Rule[LoopState]):
    name, code = "loop", 7008
    settings, switch = (TIMEOUT,), TIMEOUT
    needs = (ProcessProbe, FileChangeProbe, GpuProbe)
    state_type = LoopState
    advice = "The job waits by spinning: look for the partner or the input that never came."

    def in_words(self, options: Options, words: Words) -> str:
        return f"it spins in a cycle of system calls for {words(TIMEOUT)} (it may be traced to tell)"

    def judge(self, options: Options, seen: Observations, memory: LoopState) -> Finding | ProbeRequest:
        if not options.site.allow_trace:
            return Finding(UNKNOWN, "this site does not allow tracing (AllowTrace)")
        activity, seconds = seen[ProcessProbe].activity, seen.interval.seconds
        unavailable = why_hidden(seen, Level.LIFE)
        if activity is None or unavailable:
            memory.restart()
            return Finding(UNKNOWN, unavailable) if unavailable else Finding()
        busy = _busy_threads(activity, seconds)
        too_short_to_tell = not busy and seconds * IDLE_CORES < ROUNDING_SECONDS and activity.ran
        is_alive = shows_beside_cpu(seen, Level.LIFE) or seen[FileChangeProbe].ignored
        if is_alive or not (too_short_to_tell or _may_spin(busy, activity, seconds)):
            memory.restart()
        elif seen.interval.counts:
            if not too_short_to_tell:
                _add_up(busy, memory)
            memory.clock.advance(seen.interval)
            if memory.cycle is not None:
                return after_full_scan(self, seen, _firing(options, memory))
            if memory.clock.has_reached(options[TIMEOUT]):
                if memory.busy and all(_in_kernel(time, slack=0) for time in memory.busy.values()):
                    trace = TraceProbe(list(memory.busy), TRACED_CALLS, idle_cycle)
                    request = ProbeRequest(trace, lambda answer: self._conclude(options, answer, memory), disturbs=True)
                    return after_full_scan(self, seen, request)
                memory.restart()
        return Finding(UNKNOWN, memory.denied) if memory.denied else Finding()

    def _conclude(self, options: Options, answer: Trace, memory: LoopState) -> Finding:
        """Returns the finding. Without a loop the clock starts again, which keeps traces a timeout apart."""
        memory.denied = answer.unavailable
        traces = [answer.threads[tid] for tid in memory.busy if tid in answer.threads]
        if answer.unavailable or len(traces) < len(memory.busy) or not all(idle_cycle(each.calls) for each in traces):
            memory.restart()
            return Finding(UNKNOWN, answer.unavailable) if answer.unavailable else Finding()
        name, calls = f"{traces[0].name} (pid {traces[0].pid})", idle_cycle(traces[0].calls)
        who = f"{name} repeats" if len(traces) == 1 else f"{len(traces)} threads spin, and {name} repeats"
        memory.cycle = f"{who} " + shorten(", ".join(f"{call.line} = {call.result}" for call in calls), 800)
        memory.call = calls[0].line
        return _firing(options, memory)


def idle_cycle(calls: list[TracedCall]) -> list[TracedCall]:
    """Returns the calls that a full trace repeats, if none of them does any work."""
    transfers, work = _TRANSFERS.split(), _WORK.split()
    if len(calls) < TRACED_CALLS or any(c.name in work or (c.name in transfers and c.result > 0) for c in calls):
        return []
    return next((calls[:size] for size in range(1, LONGEST_CYCLE + 1) if calls[size:] == calls[:-size]), [])


def _busy_threads(activity: Activity, seconds: float) -> dict[str, ThreadTime]:
    runnable = set(activity.runnable)
    enough = IDLE_CORES * seconds + ROUNDING_SECONDS
    times = activity.thread_times
    return {tid: time for tid, time in times.items() if tid in runnable or time.user + time.system >= enough}


def _may_spin(busy: dict[str, ThreadTime], activity: Activity, seconds: float) -> bool:
    # CPU outside the busy threads is work too: short-lived children, or many threads that each do a little.
    elsewhere = activity.cpu - sum(time.user + time.system + ROUNDING_SECONDS for time in busy.values())
    if not busy or elsewhere >= IDLE_CORES * seconds + ROUNDING_SECONDS:
        return False
    return all(_in_kernel(time, slack=ROUNDING_SECONDS) for time in busy.values())


def _in_kernel(time: ThreadTime, slack: float) -> bool:
    return time.system + slack >= KERNEL_SHARE * (time.user + time.system)


def _add_up(busy: dict[str, ThreadTime], memory: LoopState) -> None:
    if memory.cycle is not None and not busy.keys() <= memory.busy.keys():
        memory.restart()  # a thread that the trace did not see has joined
    if memory.cycle is None:
        totals = {tid: memory.busy.get(tid) or ThreadTime() for tid in busy}
        for tid, total in totals.items():
            total.user += busy[tid].user
            total.system += busy[tid].system
        memory.busy = totals


def _firing(options: Options, memory: LoopState) -> Finding:
    text = f"Busy with no output {elapsed(memory.clock.seconds, options[TIMEOUT])}"
    threads = tuple(int(tid) for tid in memory.busy if tid.isdecimal())
    return Finding(FIRING, text, f": {memory.cycle}", threads, memory.call, explains_itself=True)
