"""How much of its time the job spends waiting for a disk or mount that answers. No counter tells, so it is sampled."""

import time
from dataclasses import dataclass, field
from typing import Optional

from ..linux.mounts import is_fuse_wchan, is_mount_wchan, parse_nfs_received
from ..linux.procfs import UNINTERRUPTIBLE, Denied, Gone, Proc, parse_syscall
from ..linux.syscalls import FILE_CALLS, PATH_CALLS, call_name
from .base import Probe, ProbeContext
from .calls import WaitReader, awaited_mount, mount_under
from .files.probes import FileChangeProbe
from .helper import NoAnswer, ask_helper
from .logs.new_output import NewOutputProbe
from .processes.probe import ProcessProbe
from .processes.sample import Thread
from .processes.usage import IDLE_CORES, Activity

MOST_OF_THE_TIME = 0.5
_STEP = 0.01
_GLANCES_WITHOUT_A_WAIT, _GLANCES, _GLANCES_FOR_AN_ANSWER = 4, 25, 100
_MOST_THREADS = 50
# Outside FUSE a thread also wakes to ask a dead server or device again, though mostly not this often.
_ANSWERS_PER_SECOND = 0.5
_LOCK_WCHANS = ("setlk", "nlm", "wait_lock")
_FUSE, _OTHER = "fuse", "other"


@dataclass(eq=False, repr=False)
class StorageState:
    """The bytes that each NFS mount had received when the job last waited for it."""

    received: dict[str, int] = field(default_factory=dict)


class StorageProbe(Probe[float, StorageState]):
    """Samples the share of moments at which some thread is in a request that gets answered."""

    name = "storage"
    subject = "The job's waits for storage"
    state_type = StorageState

    def collect(self, context: ProbeContext, memory: StorageState) -> float:
        reading = context.seen.find(ProcessProbe)
        if not (
            reading
            and reading.sample
            and reading.before
            and reading.activity
            and reading.activity.woken
            and context.seconds
        ):
            return 0.0
        if _is_plainly_at_work(context, reading.activity):
            return 0.0
        woken, earlier = (
            set(map(int, reading.activity.woken)),
            {each.tid: each.switches for each in reading.before.threads},
        )
        rates = {
            each: (each.switches - earlier[each.tid]) / context.seconds
            for each in reading.sample.threads
            if each.tid in woken
        }
        likeliest = sorted(rates, key=lambda each: (each.state != "D", -rates[each]))[:_MOST_THREADS]
        return _Sampler(context, memory, {each: rates[each] for each in likeliest}, set(earlier)).share()


def _is_plainly_at_work(context: ProbeContext, activity: Activity) -> bool:
    """Returns whether the rules have their sign already, so that sampling would only cost time."""
    changes, output = context.seen.find(FileChangeProbe), context.seen.find(NewOutputProbe)
    if changes and changes.changed and (output is None or output.is_new):
        return True
    return bool(activity.runnable) or activity.busiest_cpu > 4 * IDLE_CORES * max(1, context.seconds)


class _Sampler:
    def __init__(
        self, context: ProbeContext, memory: StorageState, wake_rates: dict[Thread, float], old_tids: set[int]
    ) -> None:
        self._context, self._proc = context, context.proc
        self._memory, self._received_before = memory, dict(memory.received)
        self._wake_rates = wake_rates
        self._old_tids = old_tids
        self._is_answered: dict[int, bool] = {}  # by tid

    def share(self) -> float:
        """Returns that share.

        A short-lived child has no past, so its waits count only once one has been seen to end.
        """
        glances = lasting_waits = any_waits = 0
        waiting_children: set[int] = set()
        child_was_answered = False
        while (
            glances < _GLANCES_WITHOUT_A_WAIT
            or (any_waits and glances < _GLANCES)
            or (waiting_children and not child_was_answered and glances < _GLANCES_FOR_AN_ANSWER)
        ):
            time.sleep(_STEP if glances else 0)
            glances += 1
            lasting = any(map(self._waits_with_answers, self._wake_rates))
            children = {pid for pid in self._new_descendants() if _request(self._proc, pid, pid)}
            child_was_answered |= bool(waiting_children - children)
            waiting_children = children
            lasting_waits, any_waits = lasting_waits + lasting, any_waits + (lasting or bool(children))
        return (any_waits if child_was_answered else lasting_waits) / glances

    def _new_descendants(self) -> list[int]:
        found = [pid for each in self._wake_rates for pid in self._proc.children(each.pid, each.tid)]
        found = [pid for pid in found if pid not in self._old_tids][:_MOST_THREADS]
        return found + [pid for child in found for pid in self._proc.children(child, child)][:_MOST_THREADS]

    def _waits_with_answers(self, thread: Thread) -> bool:
        if (kind := _request(self._proc, thread.pid, thread.tid)) != _OTHER:
            return kind == _FUSE
        if thread.tid not in self._is_answered:
            by_counters = self._nfs_server_answers(thread)
            wakes_often = self._wake_rates[thread] >= _ANSWERS_PER_SECOND
            self._is_answered[thread.tid] = wakes_often if by_counters is None else by_counters
        return self._is_answered[thread.tid]

    def _nfs_server_answers(self, thread: Thread) -> Optional[bool]:
        """Returns None unless the thread waits for NFS. There a slow server wakes it less often than a dead one."""
        received = parse_nfs_received(self._proc.read_all(f"{thread.pid}/mountstats"))
        if not received:
            return None

        def find_point() -> str:
            wait = WaitReader(self._proc).read(thread._replace(state="D"))
            mount = wait and awaited_mount(self._proc, wait)
            return mount.point if mount else ""

        try:
            point = ask_helper(self._context.folder, "calls", str, find_point)
        except NoAnswer:
            point = ""
        if point in received:
            received = {point: received[point]}
        elif not is_mount_wchan(self._proc.wchan(thread.pid, thread.tid)):
            return None
        self._memory.received.update(received)
        return any(total != self._received_before.get(point) for point, total in received.items())


def _request(proc: Proc, pid: int, tid: int) -> str:
    """Returns the kind of request to a disk or mount that a thread is in, if any."""
    try:
        state = proc.stat(pid, tid).state
    except (Gone, Denied):
        return ""
    wchan = proc.wchan(pid, tid)
    if "kernel_clone" in wchan or any(part in wchan for part in _LOCK_WCHANS):  # vfork waits in state D too
        return ""
    if is_fuse_wchan(wchan) or (state == "S" and not wchan and _sleeps_in_a_file_call(proc, pid, tid)):
        return _FUSE
    return _OTHER if state in UNINTERRUPTIBLE or is_mount_wchan(wchan) else ""


def _sleeps_in_a_file_call(proc: Proc, pid: int, tid: int) -> bool:
    """Returns whether the thread's call is one that sleeps only for a FUSE daemon, for kernels that show no wchan."""
    text = proc.read_all(f"{pid}/task/{tid}/syscall")
    if not (call := parse_syscall(text)):
        return text.startswith(b"-1 ")  # a page fault
    if (name := call_name(call[0])) in PATH_CALLS or name not in FILE_CALLS:
        return name in PATH_CALLS
    mount = mount_under(proc, pid, [proc.link(f"{pid}/fd/{call[1]}")])
    return mount is not None and not mount.is_local()
