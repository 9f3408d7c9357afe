"""How much of its time the job spends waiting for a disk or mount that answers. No counter tells, so it is sampled."""

from __future__ import annotations

import time

from ..linux.proc import Denied, Gone, Proc
from .base import Probe, Scene
from .processes.activity import IDLE_CORES
from .processes.probe import Processes
from .processes.samples import Thread

MOST_OF_THE_TIME = 0.5
_STEP = 0.01
_GLANCES_WITHOUT_A_WAIT, _GLANCES, _GLANCES_FOR_AN_ANSWER = 4, 25, 100
_MOST_THREADS = 50
_FUSE_WCHANS = (b"request_wait_answer", b"fuse_")
_NETWORK_WCHANS = (b"rpc_wait", b"nfs", b"ptlrpc", b"cifs", b"smb", b"wait_for_response", b"ceph", b"afs")
# Outside FUSE a thread also wakes to ask a dead server or device again, though not this often.
_ANSWERS_PER_SECOND = 0.5


class StorageWaits(Probe[float, None]):
    """The share of moments at which some thread was in a request that gets answered."""

    subject = "The job's waits for storage"

    def look(self, scene: Scene, memory: None) -> float:
        news = scene.readings.find(Processes)
        if not (news and news.sample and news.before and news.activity and news.activity.woken and scene.seconds):
            return 0.0
        if news.activity.runnable or news.activity.busiest_cpu > 4 * IDLE_CORES * max(1, scene.seconds):
            return 0.0  # it is plainly at work
        woken, earlier = set(map(int, news.activity.woken)), {each.tid: each.switches for each in news.before.threads}
        rates = {
            each: (each.switches - earlier[each.tid]) / scene.seconds
            for each in news.sample.threads
            if each.tid in woken
        }
        likeliest = sorted(rates, key=lambda each: (each.state != "D", -rates[each]))[:_MOST_THREADS]
        return _Sampler(scene.proc, {each: rates[each] for each in likeliest}, set(earlier)).share()


class _Sampler:
    def __init__(self, proc: Proc, wake_rates: dict[Thread, float], old_tids: set[int]) -> None:
        self._proc = proc
        self._wake_rates = wake_rates
        self._old_tids = old_tids

    def share(self) -> float:
        """A short-lived child has no past, so its waits count only once one such has been seen to end."""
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
            lasting = any(self._waits(each.pid, each.tid, rate) for each, rate in self._wake_rates.items())
            children = {pid for pid in self._new_descendants() if self._waits(pid, pid, _ANSWERS_PER_SECOND)}
            child_was_answered |= bool(waiting_children - children)
            waiting_children = children
            lasting_waits, any_waits = lasting_waits + lasting, any_waits + (lasting or bool(children))
        return (any_waits if child_was_answered else lasting_waits) / glances

    def _new_descendants(self) -> list[int]:
        found = [pid for each in self._wake_rates for pid in self._proc.children(each.pid, each.tid)]
        found = [pid for pid in found if pid not in self._old_tids][:_MOST_THREADS]
        return found + [pid for child in found for pid in self._proc.children(child, child)][:_MOST_THREADS]

    def _waits(self, pid: int, tid: int, wakes_per_second: float) -> bool:
        try:
            state = self._proc.stat(pid, tid).state
        except (Gone, Denied):
            return False
        wchan = self._proc.read_all(f"{pid}/task/{tid}/wchan")
        if any(part in wchan for part in _FUSE_WCHANS):
            return True
        in_vfork = b"kernel_clone" in wchan
        is_in_request = (state == "D" and not in_vfork) or any(part in wchan for part in _NETWORK_WCHANS)
        return is_in_request and wakes_per_second >= _ANSWERS_PER_SECOND
