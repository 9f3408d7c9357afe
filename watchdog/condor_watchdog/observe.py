"""Runs the probes for one tick, and gathers what they saw for the rules."""

from __future__ import annotations

import time
from collections import Counter

from .activity import HABITUAL_LOSSES, measure
from .linux.proc import Proc, Stat, exists
from .probes.disk import DiskProbe
from .probes.processes import Unseen, look_again, sample_job
from .probes.syscalls import Account, account_for_wait, matching_calls
from .probes.view import job_view
from .rules.base import Observation
from .samples import TICKS_PER_SECOND, Holdings, JobSample, Trace
from .settings import IDLE_CORES
from .state import Execution

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .condor.job import Job
    from .folder import StateFolder
    from .settings import Settings
    from .state import State

_ENGINE_CLIENTS = ("docker", "podman")
_POLLING_WAKES = 2


class Observer:
    def __init__(self, job: Job, settings: Settings, folder: StateFolder, state: State) -> None:
        if state.execution.pid != job.pid:
            state.execution = Execution(job.pid)
            measured = state.measurements
            measured.recent_cpu = measured.syscall = measured.log_match = None
        self._proc = Proc()
        self._job = job
        self._settings = settings
        self._folder = folder
        self._state = state
        self._execution = state.execution
        self._before = state.execution.sample
        self._just_woken: list[str] = []
        self._first = self._find_first_process()
        self._scratch = job.scratch if job.home else ""

    def note_logs_before_start(self) -> None:
        view = job_view(self._proc, self._job, [], out_of_sight=True)
        DiskProbe(self._proc, self._job, self._settings, self._folder, view).before_start(self._state.disk)

    def observe(self) -> Observation:
        job, settings, execution = self._job, self._settings, self._execution
        hidden = self._first is None and execution.started is None and exists(job.pid) and not self._proc.find(job.pid)
        seen = Observation(present=not job.exited and (self._first is not None or hidden))
        now = time.monotonic()
        out_of_sight = job.out_of_sight or ("Docker" if self._first and self._first.name in _ENGINE_CLIENTS else "")
        execution.sample = None
        if job.exited:
            self._state.measurements.recent_cpu = None  # no policy on it should act while the output is sent home
        elif out_of_sight:
            seen.processes_unseen = f"the payload runs in {out_of_sight}, out of the hook's sight"
        elif self._first is None:
            seen.processes_unseen = f"/proc hides pid {job.pid}" if hidden else f"JobPid {job.pid} is not running"
        else:
            self._observe_processes(self._first, seen)

        sample = execution.sample
        view = job_view(self._proc, job, sample.processes if sample else [], bool(out_of_sight) or not self._first)
        disk = DiskProbe(self._proc, job, settings, self._folder, view)
        holdings = sample.holdings if sample else Holdings()
        seen.files, seen.logs = disk.look(holdings, job.launched or self._state.first_started, self._state.disk)

        execution.timeline.start_line_seen |= seen.logs.started
        running = seen.present and not job.suspended
        awaits_start_line = settings.start_pattern is not None
        seen.interval = execution.timeline.advance(now, running, seen.files.paused, settings.grace, awaits_start_line)
        self._count_wakes(seen)
        return seen

    def missed_something(self, seen: Observation) -> bool:
        """The thorough look before a verdict. If it finds more of the job, the next interval starts from there."""
        execution = self._execution
        if self._first is None or execution.sample is None or seen.activity is None:
            return False
        try:
            found = look_again(
                self._proc, self._first, self._scratch, self._folder, execution.sample, seen.activity.ran
            )
        except Unseen:
            return True
        if found:
            execution.sample = found[0]
            self._count_losses(found[1])
        return found is not None

    def trace(self, tids: list[str]) -> Trace:
        from .probes.trace import trace_threads

        threads = [each for each in (self._execution.sample or JobSample()).threads if str(each.tid) in tids]
        return trace_threads(self._proc, self._folder, threads)

    def account(self, in_full: bool, thread: int = 0) -> Account:
        sample = self._execution.sample
        if sample is None:
            return Account()
        repeatedly = [tid for tid, count in self._execution.wakes.items() if count >= _POLLING_WAKES]
        woken = [int(tid) for tid in self._just_woken + repeatedly]
        return account_for_wait(self._proc, self._folder, sample, woken, in_full, thread)

    def _find_first_process(self) -> Stat | None:
        first = self._proc.find(self._job.pid) if self._job.pid and not self._job.exited else None
        if first is None or first.has_ended():
            return None
        execution = self._execution
        if execution.started is None:
            execution.started = first.started
            age = max(0.0, time.clock_gettime(time.CLOCK_BOOTTIME) - first.started / TICKS_PER_SECOND)
            execution.timeline.age = age
            self._state.first_started = self._state.first_started or time.time() - age
        return first if first.started == execution.started else None  # else the pid is another process's by now

    def _observe_processes(self, first: Stat, seen: Observation) -> None:
        before, pattern = self._before, self._settings.syscall_pattern
        try:
            sample = self._execution.sample = sample_job(self._proc, first, self._scratch, self._folder, before)
        except Unseen as why:
            seen.processes_unseen = str(why)
            return
        if client := next((each.name for each in sample.processes if each.name in _ENGINE_CLIENTS), ""):
            seen.processes_unseen = f"the job has {client} run a container, out of the hook's sight"
        elif before:
            seen.activity = measure(before, sample, self._execution.lost_children)
            self._count_losses(min(1, seen.activity.lost_children))
            if pattern and "syscall" in self._settings.rules:
                seen.calls = matching_calls(self._proc, self._folder, before, sample, pattern)

    def _count_wakes(self, seen: Observation) -> None:
        """A loop may poll less often than the hook ticks."""
        sample, wakes = self._execution.sample, Counter(self._execution.wakes)
        self._just_woken = seen.activity.woken if seen.activity else []
        wakes.update(self._just_woken)
        # In a short interval the rounding of /proc alone can pass for work.
        computed = seen.activity is not None and seen.activity.cpu > IDLE_CORES * max(seen.interval.seconds, 2)
        worked = computed or seen.files_changed()
        alive = [] if worked or sample is None or not wakes else [str(thread.tid) for thread in sample.threads]
        self._execution.wakes = {tid: min(wakes[tid], _POLLING_WAKES) for tid in alive if tid in wakes}

    def _count_losses(self, count: int) -> None:
        self._execution.lost_children = min(HABITUAL_LOSSES, self._execution.lost_children + count)
