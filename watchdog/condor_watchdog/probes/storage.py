"""How much of its time the job spends waiting for a disk or mount that answers. No counter tells, so it is sampled."""

import time
from dataclasses import dataclass, field
from typing import NamedTuple, Optional
from zlib import crc32

from ..linux.mounts import LUSTRE_WCHANS, NFS_WCHANS, is_fuse_wchan, is_mount_wchan, parse_nfs_received
from ..linux.procfs import UNINTERRUPTIBLE, Denied, Gone, Proc, parse_syscall
from ..linux.syscalls import FILE_CALLS, PATH_CALLS, call_name
from .base import Probe, ProbeContext
from .calls import WaitReader, awaited_mount, mount_under
from .helper import NoAnswer, ask_helper
from .logs.new_output import NewOutputProbe
from .processes.probe import judged_of
from .processes.sample import Thread

_STEP = 0.01
_GLANCES_WITHOUT_A_WAIT, _GLANCES, _GLANCES_FOR_AN_ANSWER = 4, 25, 100
_MOST_THREADS = 50
_LUSTRE_WAKES = 1.5  # a second, which is more than its timer explains
_LOCK_WCHANS = ("setlk", "nlm", "wait_lock")
_FUSE, _OTHER = "fuse", "other"


@dataclass(eq=False, repr=False)
class StorageState:
    """What was so when the job last waited."""

    received: dict[str, int] = field(default_factory=dict)  # bytes, by each NFS mount
    calls: dict[str, int] = field(default_factory=dict)  # a digest of each thread's call to Lustre


class StorageWaits(NamedTuple):
    """Shares of the moments at which some thread was in a request to a disk or mount."""

    answered: float = 0  # as FUSE's wakes, NFS's counters or the end of a waiting child have shown
    unproven: float = 0  # there only the thread's wakes can tell
    wakes: float = 0  # a second, of such a thread


class StorageProbe(Probe[StorageWaits, StorageState]):
    name = "storage"
    subject = "The job's waits for storage"
    state_type = StorageState

    def collect(self, context: ProbeContext, memory: StorageState) -> StorageWaits:
        reading, output = judged_of(context.seen), context.seen.find(NewOutputProbe)
        if not (reading.sample and reading.before and reading.activity and context.seconds):
            return StorageWaits()
        if not reading.activity.woken or reading.activity.runnable or (output and output.is_new):
            return StorageWaits()  # sampling would only cost time
        woken, earlier = set(reading.activity.woken), {each.tid: each.switches for each in reading.before.threads}
        threads = (each for each in reading.sample.threads if str(each.tid) in woken)
        rates = {each: (each.switches - earlier[each.tid]) / context.seconds for each in threads}
        likeliest = sorted(rates, key=lambda each: (each.state != "D", -rates[each]))[:_MOST_THREADS]
        return _Sampler(context, memory, {each: rates[each] for each in likeliest}, set(earlier)).sample()


class _Sampler:
    def __init__(
        self, context: ProbeContext, memory: StorageState, wake_rates: dict[Thread, float], old_tids: set[int]
    ) -> None:
        self._context, self._proc = context, context.proc
        self._memory, self._received_before = memory, dict(memory.received)
        self._calls_before, memory.calls = memory.calls, {}
        self._wake_rates = wake_rates
        self._old_tids = old_tids
        self._by_counters: dict[Thread, Optional[bool]] = {}

    def sample(self) -> StorageWaits:
        """Returns the waits. A short-lived child has no past, so its own count only once one has been seen to end."""
        glances: list[tuple[bool, bool, bool]] = []  # an answered thread, an unproven one, a child
        waiting_children: set[int] = set()
        child_was_answered = False
        while (
            len(glances) < _GLANCES_WITHOUT_A_WAIT
            or (len(glances) < _GLANCES and any(map(any, glances)))
            or (len(glances) < _GLANCES_FOR_AN_ANSWER and waiting_children and not child_was_answered)
        ):
            time.sleep(_STEP if glances else 0)
            answers = set(map(self._is_answered, self._wake_rates))
            children = {pid for pid in self._new_descendants() if _request(self._proc, pid, pid)}
            child_was_answered |= bool(waiting_children - children)
            waiting_children = children
            glances.append((True in answers, None in answers, bool(children)))
        unproven = [maybe for answered, maybe, child in glances if not (answered or (child and child_was_answered))]
        wakes = max((self._wake_rates[each] for each, known in self._by_counters.items() if known is None), default=0)
        return StorageWaits(1 - len(unproven) / len(glances), sum(unproven) / len(glances), wakes)

    def _new_descendants(self) -> list[int]:
        found = [pid for each in self._wake_rates for pid in self._proc.children(each.pid, each.tid)]
        found = [pid for pid in found if pid not in self._old_tids][:_MOST_THREADS]
        return found + [pid for child in found for pid in self._proc.children(child, child)][:_MOST_THREADS]

    def _is_answered(self, thread: Thread) -> Optional[bool]:
        """Returns whether the thread is in a request that gets answers, or None where nothing proves that."""
        if (kind := _request(self._proc, thread.pid, thread.tid)) != _OTHER:
            return kind == _FUSE
        if thread not in self._by_counters:
            self._by_counters[thread] = self._server_answers(thread)
        return self._by_counters[thread]

    def _server_answers(self, thread: Thread) -> Optional[bool]:
        """Returns None unless the mount that the thread waits for can tell. Another mount's counters never do."""
        wchan = self._proc.wchan(thread.pid, thread.tid)
        is_nfs, is_lustre = (any(part in wchan for part in parts) for parts in (NFS_WCHANS, LUSTRE_WCHANS))
        if is_lustre:  # its client wakes each second while a request times out, and the call then stays the same
            tid, call = str(thread.tid), crc32(ascii([self._call(thread)[0], thread.read, thread.written]).encode())
            is_same, self._memory.calls[tid] = self._calls_before.get(tid) == call, call
            return False if is_same and self._wake_rates[thread] < _LUSTRE_WAKES else None
        if is_mount_wchan(wchan) and not is_nfs:
            return None
        # A slow NFS server wakes a thread less often than a dead one.
        received = parse_nfs_received(self._proc.read_all(f"{thread.pid}/mountstats"))
        if received and (point := self._call(thread)[1]) in received:
            received = {point: received[point]}
        elif not (received and is_nfs):
            return None
        self._memory.received.update(received)
        return any(total != self._received_before.get(point) for point, total in received.items())

    def _call(self, thread: Thread) -> list[str]:
        """Returns the thread's call and the point of the mount that it waits for, each as far as it can be seen."""

        def read() -> list[str]:
            wait = WaitReader(self._proc).read(thread._replace(state="D"))
            mount = wait and awaited_mount(self._proc, wait)
            return [wait.call.line + wait.call.path if wait else "", mount.point if mount else ""]

        try:
            return ask_helper(self._context.folder, "calls", list[str], read)
        except NoAnswer:
            return ["", ""]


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
