"""The sample of the job's processes on every tick, and the full scan before a verdict."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import Optional, Union

from ... import limits
from ...linux.procfs import Proc, Stat
from ..base import Observations, Probe, ProbeContext, Unavailable
from ..liveness import LivenessProbe, is_known_container
from .monitors import MonitorScripts, find_monitors, without_monitors
from .sample import JobSample, podman_payloads
from .usage import HABITUAL_LOSSES, Activity, measure
from .walk import PartlyHidden, sample_job

_CLOSE_WATCH_SECONDS = 1.0
_CLOSE_WATCH_STEP = 0.02
_GLANCE_SECONDS = 0.001  # for each thread


@dataclass(eq=False, repr=False)
class ProcessReading:
    """What the job's processes are, and what they did since the last tick."""

    sample: Optional[JobSample] = None
    before: Optional[JobSample] = None
    activity: Optional[Activity] = None  # None unless they were seen at both ends of the interval
    unavailable: str = ""  # why the sample is not all of the job
    earlier_losses: int = 0  # with this and the two samples, a replay can measure the activity again
    judged: Optional[ProcessReading] = None  # the same without the job's monitors, if it has any

    def measure(self, before: JobSample, sample: JobSample) -> Activity:
        self.activity = measure(before, sample, self.earlier_losses)
        if sample.monitors:
            before, sample = (without_monitors(each, sample.monitors) for each in (before, sample))
            self.judged = ProcessReading(sample, before, measure(before, sample, self.earlier_losses))
        return self.activity


@dataclass(eq=False, repr=False)
class ProcessState:
    """The last sample, and how often children have taken their CPU time with them."""

    sample: Optional[JobSample] = None
    lost_children: int = 0
    scripts: MonitorScripts = field(default_factory=MonitorScripts)

    def count_losses(self, count: int) -> None:
        self.lost_children = min(HABITUAL_LOSSES, self.lost_children + count)


class ProcessProbe(Probe[ProcessReading, ProcessState]):
    name = "processes"
    subject = "The job's processes"
    state_type = ProcessState
    always_runs = True  # for RecentCpu and Syscall

    def collect(self, context: ProbeContext, memory: ProcessState) -> Union[ProcessReading, Unavailable]:
        job, liveness = context.job, context.seen[LivenessProbe]
        before, memory.sample = memory.sample, None
        if job.exited:
            return ProcessReading()
        if liveness.out_of_sight:
            return Unavailable(self.subject, f"the payload runs in {liveness.out_of_sight}, out of the hook's sight")
        if liveness.first is None:
            why = f"/proc hides pid {job.pid}" if liveness.present else f"JobPid {job.pid} is not running"
            return Unavailable(self.subject, why)
        try:
            sample = memory.sample = sample_in(context, liveness.first, before)
        except PartlyHidden as why:
            return Unavailable(self.subject, str(why))
        reading = ProcessReading(sample, before, earlier_losses=memory.lost_children)
        if sample.holdings.excess:
            context.unavailable.append(Unavailable("Some of what the job has open", f"it has {sample.holdings.excess}"))
        if client := _client_without_container(sample):
            reading.unavailable = f"the job has {client} run a container, out of the hook's sight"
            context.unavailable.append(Unavailable(self.subject, reading.unavailable))
        elif before:
            sample.monitors = find_monitors(context, sample, before, memory.scripts)
            memory.count_losses(min(1, reading.measure(before, sample).lost_children))
        return reading


def _client_without_container(sample: JobSample) -> str:
    """Returns the name of an engine's client whose container is not among the job's processes, if there is one.

    Rootless podman leaves the container in the job's cgroup, unless the user has a systemd session.
    """
    names = [process.name for process in sample.processes]
    if "docker" in names:
        return "docker"
    clients = [process for process in sample.processes if process.name == "podman"] if "podman" in names else []
    parents = {client.parent for client in clients}  # it runs itself again in a user namespace
    containers = sum(each.pid not in parents for each in clients)
    return "podman" if containers and containers > len(podman_payloads(sample)) else ""


def sample_of(seen: Observations) -> Optional[JobSample]:
    reading = seen.find(ProcessProbe)
    return reading.sample if reading else None


def activity_of(seen: Observations) -> Optional[Activity]:
    reading = seen.find(ProcessProbe)
    return reading.activity if reading else None


def judged_of(seen: Observations) -> ProcessReading:
    """Returns the reading that the signs go by, which leaves the job's monitors out."""
    reading = seen.find(ProcessProbe) or ProcessReading()
    return reading.judged or reading


def sample_in(context: ProbeContext, first: Stat, before: Optional[JobSample], search_all: bool = False) -> JobSample:
    scratch, contained = context.job.scratch if context.job.home else "", is_known_container(context.proc, context.job)
    return sample_job(context.proc, first, scratch, context.folder, before, search_all, contained)


class FullScanProbe(Probe[bool, ProcessState]):
    """Returns whether the job has processes that the tick's sample lacks. The next interval then starts with them."""

    name, subject, state_type = ProcessProbe.name, ProcessProbe.subject, ProcessState

    def collect(self, context: ProbeContext, memory: ProcessState) -> Union[bool, Unavailable]:
        first, reading = context.seen[LivenessProbe].first, context.seen[ProcessProbe]
        if first is None or reading.sample is None or reading.activity is None:
            return False
        try:
            found = _more_processes(context, first, reading.sample, reading.activity.ran)
        except PartlyHidden as why:
            return Unavailable(self.subject, str(why))
        if found:
            memory.sample, lost = found
            memory.count_losses(lost)
        return found is not None


def _more_processes(context: ProbeContext, first: Stat, sample: JobSample, ran: bool) -> tuple[JobSample, int] | None:
    """Returns a fuller sample and the number of children lost, if there is more to the job."""
    fuller = sample_in(context, first, sample, search_all=True)
    known = {process.pid for process in sample.processes}
    members = {process.pid for process in fuller.processes}
    if any(each.pid not in known and each.parent not in members for each in fuller.processes):
        return fuller, 0
    # Children that nobody waits for leave no trace, so short-lived ones must be caught in the act.
    if ran and sample.cgroup_cpu is None and _starts_unwaited_child(context.proc, fuller):
        return fuller, 1
    deadline = time.monotonic() + _CLOSE_WATCH_SECONDS
    while ran and sample.cgroup_cpu is None and time.monotonic() < deadline:
        time.sleep(_CLOSE_WATCH_STEP)
        if context.proc.last_pid() != fuller.last_pid or len(fuller.processes) > len(known):
            previous, fuller = fuller, sample_in(context, first, fuller)
            if lost := measure(previous, fuller).lost_children:
                return fuller, lost
    return None


def _starts_unwaited_child(proc: Proc, sample: JobSample) -> bool:
    """Watches only the processes that ignore SIGCHLD, since on a busy machine a whole sample outlasts a brief child."""
    careless = {process.pid for process in sample.processes if process.ignores_children}
    threads = [thread for thread in sample.threads if thread.pid in careless][: limits.THREADS_FOR_A_LINE]
    known, deadline = {process.pid for process in sample.processes}, time.monotonic() + _CLOSE_WATCH_SECONDS
    while threads and time.monotonic() < deadline:
        if any(not known.issuperset(proc.children(thread.pid, thread.tid)) for thread in threads):
            return True
        time.sleep(_GLANCE_SECONDS * len(threads))
    return False
