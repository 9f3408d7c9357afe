"""The steps of a close look at processes that have an MPI library or a JVM, cheapest first."""

from __future__ import annotations

from ...linux.proc import Denied, Proc
from ..helper import keep_alive
from . import mpi
from .frames import Place, digest_frames
from .jvm import find_collectors
from .libraries import AddressSpace
from .messages import digest_messages
from .readings import Spinning, Wait

FEWEST_SAMPLES = 10


def look_into_runtimes(
    proc: Proc, pids: list[int], busy: dict[int, int], woken: dict[int, int], anchors: dict[int, int]
) -> Spinning:
    """Raises Denied where it cannot tell, and Gone if a process ends meanwhile."""
    spaces = {}
    for pid in pids:
        keep_alive()
        spaces[pid] = AddressSpace(proc, pid)
    ranks = {pid: space for pid, space in spaces.items() if space.has_mpi()}
    if all(pid in ranks for pid in busy.values()):
        return _look_at_ranks(proc, ranks, busy, woken, anchors)
    jvms = sorted(set(busy.values()))
    if all(spaces[pid].has_jvm() for pid in jvms):
        return Spinning(jvms=jvms, collectors=[tid for pid in jvms for tid in find_collectors(proc, pid)])
    return Spinning()


def _look_at_ranks(
    proc: Proc, ranks: dict[int, AddressSpace], busy: dict[int, int], woken: dict[int, int], anchors: dict[int, int]
) -> Spinning:
    event_threads = [tid for space in ranks.values() for tid in mpi.find_event_threads(proc, space)]
    # A rank that naps between its polls, as in Open MPI's MPI_Finalize, may not count as busy.
    woken = {tid: pid for tid, pid in woken.items() if pid in ranks and tid not in event_threads}
    waits = _find_waits(proc, {tid: ranks[pid] for tid, pid in {**busy, **woken}.items()}, woken, anchors)
    if not waits:
        return Spinning()
    if device := next(filter(None, (space.device() for space in ranks.values())), ""):
        raise Denied(f"messages may pass unseen through {device}")
    return Spinning(
        ranks=[mpi.find_rank(proc, pid) for pid in ranks],
        waits=waits,
        event_threads=event_threads,
        messages=digest_messages(proc, list(ranks.values())),
    )


def _find_waits(
    proc: Proc, threads: dict[int, AddressSpace], woken: dict[int, int], earlier: dict[int, int]
) -> list[Wait]:
    """Of all the threads, or of none."""
    samples = mpi.sample_inside(threads)
    if samples is None or any(len(samples[tid]) < FEWEST_SAMPLES for tid in woken):
        return []
    places = {}
    for tid, space in threads.items():
        if len(samples[tid]) >= FEWEST_SAMPLES:
            anchor = mpi.find_anchor(space, samples[tid], earlier.get(tid, 0))
            if anchor is None:
                return []
            places[tid] = Place(space, tid, anchor)
    if unsampled := threads.keys() - places.keys():
        raise Denied(f"too few samples could be taken of pid {threads[min(unsampled)].pid}")
    stacks, progress, waits = digest_frames(proc, set(places.values())), mpi.ProgressFunctions(proc), []
    for tid, place in places.items():
        keep_alive()
        own = samples[tid]
        polls, registers = progress.were_sampled(place.space, own), mpi.steady_registers(own)
        waits.append(Wait(tid, place.space.pid, len(own), polls, place.address, registers, stacks[place]))
    return waits
