"""How much of its time the job spends waiting for a disk or mount that answers. No counter tells, so it is sampled."""

from __future__ import annotations

import time

from ..linux.mounts import is_fuse_wchan, is_mount_wchan
from ..linux.procfs import Denied, Gone, Proc
from .base import Probe, ProbeContext
from .processes.probe import ProcessProbe
from .processes.sample import Thread
from .processes.usage import IDLE_CORES

MOST_OF_THE_TIME = 0.5
_STEP = 0.01
_GLANCES_WITHOUT_A_WAIT, _GLANCES, _GLANCES_FOR_AN_ANSWER = 4, 25, 100
_MOST_THREADS = 50
# Outside FUSE a thread also wakes to ask a dead server or device again, though not this often.
_ANSWERS_PER_SECOND = 0.5


class StorageProbe(Probe[float, None]):
    """Samples the share of moments at which some thread is in a request that gets answered."""

    subject = "The job's waits for storage"

    def collect(self, context: ProbeContext, memory: None) -> float:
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
        if reading.activity.runnable or reading.activity.busiest_cpu > 4 * IDLE_CORES * max(1, context.seconds):
            return 0.0  # it is plainly at work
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
        return _Sampler(context.proc, {each: rates[each] for each in likeliest}, set(earlier)).share()


class _Sampler:
    def __init__(self, proc: Proc, wake_rates: dict[Thread, float], old_tids: set[int]) -> None:
        self._proc = proc
        self._wake_rates = wake_rates
        self._old_tids = old_tids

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
        wchan = self._proc.read_all(f"{pid}/task/{tid}/wchan").decode(errors="replace")
        if is_fuse_wchan(wchan):
            return True
        in_vfork = "kernel_clone" in wchan
        is_in_request = (state == "D" and not in_vfork) or is_mount_wchan(wchan)
        return is_in_request and wakes_per_second >= _ANSWERS_PER_SECOND
