"""Finds out whether the busy threads only wait in MPI or OpenMP, or collect a JVM's garbage.

A process's maps and memory can block their reader, so a helper does it.
"""

from __future__ import annotations

import re

from ...linux.perf import sample_threads
from ...linux.procfs import Denied, Gone, Proc, Stat
from ..base import Probe, ProbeContext
from ..helper import NoAnswer, ask_helper, keep_alive
from ..processes.probe import sample_of
from . import mpi
from .memory import AddressSpace, StackAnchor, digest_frames, digest_messages
from .reading import SpinReading, SpinWait

FEWEST_SAMPLES = 10
_LIBRARIES = (b"/libmpi", b"/libjvm.so", b"/libgomp", b"/libomp", b"/libiomp")
# The serial collector runs in `VM Thread`. The kernel keeps 15 characters of a name.
_COLLECTOR = re.compile(
    r"VM Thread$|(Par)?GC Thread#|GC task thread#|Gang worker#|G1 (Conc|Main Marker|Refine|Marker)|CMS (Main )?Thread"
    r"|[ZX](Worker|Driver)|Shenandoah "
)


class SpinProbe(Probe[SpinReading, None]):
    subject = "The busy threads"

    def __init__(self, busy: dict[int, int], woken: dict[int, int], anchors: dict[int, int]) -> None:
        """The pid of each busy thread and of each other that has run, and the anchors of earlier waits, by tid."""
        self.busy, self.woken, self.anchors = busy, woken, anchors

    def collect(self, context: ProbeContext, memory: None) -> SpinReading:
        sample = sample_of(context.seen)
        pids = [process.pid for process in sample.processes] if sample else []
        try:
            return ask_helper(context.folder, "spinning", SpinReading, lambda: self.inspect(context.proc, pids))
        except NoAnswer as why:
            return SpinReading(denied=f"the look at the busy threads failed: {why}")

    def inspect(self, proc: Proc, pids: list[int]) -> SpinReading:
        for pid in set(self.busy.values()):
            keep_alive()
            maps = proc.read_all(f"{pid}/maps")
            if not any(name in maps for name in _LIBRARIES):
                return SpinReading(plain=pid)
            if b"/libmpi" not in maps and b"/libjvm.so" not in maps and _plainly_works(proc, pid, self.busy):
                return SpinReading(plain=pid)
        try:
            return inspect_runtimes(proc, pids, self.busy, self.woken, self.anchors)
        except (Gone, FileNotFoundError, ProcessLookupError):
            return SpinReading()
        except Denied as why:
            return SpinReading(denied=str(why))


def _plainly_works(proc: Proc, pid: int, busy: dict[int, int]) -> bool:
    """Returns whether a few samples rule out a wait in OpenMP. Most numerical programs have its library.

    So where sampling is denied, they count as working, and not as unknown.
    """
    try:
        samples = sample_threads([tid for tid in busy if busy[tid] == pid][:4], FEWEST_SAMPLES, 0.05)
    except Denied:
        return True
    space = AddressSpace(proc, pid)
    return not all(mpi.may_be_inside(space, each) for each in samples.values())


def inspect_runtimes(
    proc: Proc, pids: list[int], busy: dict[int, int], woken: dict[int, int], anchors: dict[int, int]
) -> SpinReading:
    """Raises Denied where it cannot tell, and Gone if a process ends meanwhile."""
    spaces = {}
    for pid in pids:
        keep_alive()
        spaces[pid] = AddressSpace(proc, pid)
    ranks = {pid: it for pid, it in spaces.items() if it.has_mpi() or (it.has_openmp() and not it.has_jvm())}
    if all(pid in ranks for pid in busy.values()):
        return _inspect_ranks(proc, ranks, busy, woken, anchors)
    jvms = sorted(set(busy.values()))
    if all(spaces[pid].has_jvm() for pid in jvms):
        of_jvms = (thread for pid in jvms for thread in threads_of(proc, pid))
        return SpinReading(jvms=jvms, collectors=[each.pid for each in of_jvms if _COLLECTOR.match(each.name)])
    return SpinReading()


def _inspect_ranks(
    proc: Proc, ranks: dict[int, AddressSpace], busy: dict[int, int], woken: dict[int, int], anchors: dict[int, int]
) -> SpinReading:
    event_threads = [tid for space in ranks.values() for tid in mpi.find_event_threads(proc, space)]
    # A rank that naps between its polls, as in Open MPI's MPI_Finalize, may not count as busy.
    woken = {tid: pid for tid, pid in woken.items() if pid in ranks and tid not in event_threads}
    waits = _find_waits(proc, {tid: ranks[pid] for tid, pid in {**busy, **woken}.items()}, woken, anchors)
    if not waits:
        return SpinReading()
    if device := next(filter(None, (space.device() for space in ranks.values())), ""):
        raise Denied(f"messages may pass unseen through {device}")
    in_mpi = {wait.pid for wait in waits if not wait.in_openmp}
    messages = digest_messages(proc, list(ranks.values()), {wait.pid for wait in waits} - in_mpi)
    return SpinReading(0, [mpi.find_rank(proc, pid) for pid in ranks], waits, event_threads, messages)


def _find_waits(
    proc: Proc, threads: dict[int, AddressSpace], woken: dict[int, int], earlier: dict[int, int]
) -> list[SpinWait]:
    """Returns a wait for each thread, or none at all if any thread may be working."""
    samples = mpi.sample_inside(threads)
    if samples is None or any(len(samples[tid]) < FEWEST_SAMPLES for tid in woken):
        return []
    places = {}
    for tid, space in threads.items():
        if len(samples[tid]) >= FEWEST_SAMPLES:
            anchor = mpi.find_anchor(space, samples[tid], earlier.get(tid, 0))
            if anchor is None:
                return []
            places[tid] = StackAnchor(space, tid, anchor)
    if unsampled := threads.keys() - places.keys():
        raise Denied(f"too few samples could be taken of pid {threads[min(unsampled)].pid}")
    stacks, progress, waits = digest_frames(proc, set(places.values())), mpi.ProgressFunctions(proc), []
    for tid, place in places.items():
        keep_alive()
        own = samples[tid]
        in_openmp, registers = mpi.is_in_openmp(place.space, own), mpi.steady_registers(own)
        polls = in_openmp or progress.were_sampled(place.space, own)
        pid = place.space.pid
        waits.append(SpinWait(tid, pid, len(own), polls, place.address, registers, stacks[place], in_openmp))
    return waits


def threads_of(proc: Proc, pid: int) -> list[Stat]:
    return list(filter(None, (proc.find(pid, tid) for tid in proc.numbers(f"{pid}/task"))))
