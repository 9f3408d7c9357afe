"""Which threads have run and now wait for a peer outside the job. For a Unix socket no counter tells more."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple, Optional

from ... import limits
from ...linux.procfs import Proc
from ...linux.sock_diag import unix_servers, unix_sockets
from ...linux.syscalls import timer_of
from ..base import Probe, ProbeContext
from ..calls import WaitReader
from ..helper import NoAnswer, ask_helper, keep_alive
from ..logs.new_output import NewOutputProbe
from ..processes.computing import wakes_between
from ..processes.open_files import socket_owners
from ..processes.probe import judged_of
from ..processes.sample import JobSample, Thread


class PeerWait(NamedTuple):
    peer: str  # its address, or the path of its socket
    is_tcp: bool
    wakes: int  # of the thread, since the last tick
    timer: Optional[float]  # the seconds after which the call returns by itself


class PeerWaitProbe(Probe[list[PeerWait], None]):
    subject = "The job's waits for peers"

    def collect(self, context: ProbeContext, memory: None) -> list[PeerWait]:
        reading, output = judged_of(context.seen), context.seen.find(NewOutputProbe)
        sample, before, activity = reading.sample, reading.before, reading.activity
        if not (sample and before and activity and sample.holdings.sockets) or activity.runnable:
            return []
        if output and output.is_new:
            return []  # looking would only cost time
        ran, owners = {*map(int, activity.woken), *map(int, activity.born)}, socket_owners(sample.holdings)
        earlier = {each.tid: each for each in before.threads}
        threads = [each for each in sample.threads if each.tid in ran and each.pid in owners and each.state == "S"]
        threads.sort(key=lambda each: each.tid != each.pid)
        wakes = {
            each: wakes_between(earlier[each.tid], each) if each.tid in earlier else 1
            for each in threads[: limits.THREADS_THAT_RAN]
        }
        if not wakes:
            return []
        try:
            return ask_helper(context.folder, "calls", list[PeerWait], lambda: _read(context.proc, sample, wakes))
        except NoAnswer:
            return []


def _read(proc: Proc, sample: JobSample, wakes: dict[Thread, int]) -> list[PeerWait]:
    reader, found = WaitReader(proc, names_sockets=False), []
    servers = cache(lambda: unix_servers(set(map(int, sample.holdings.sockets)), unix_sockets()))
    for thread, count in wakes.items():
        keep_alive()
        if (wait := reader.read(thread)) is None:
            continue
        # Where the kernel hides the call, its place in the kernel may still show a read from some Unix socket.
        targets = proc.descriptors(thread.pid) if wait.denied and "unix_stream" in wait.wchan else wait.call.targets
        for socket in (it[len("socket:[") : -1] for it in targets.values() if it.startswith("socket:[")):
            is_tcp = socket in (sample.tcp or {})
            if peer := sample.peers.get(socket) if is_tcp else servers().get(int(socket)):
                found.append(PeerWait(peer, is_tcp, count, timer_of(proc, thread.pid, wait.call)))
    return list(dict.fromkeys(found))[: limits.THREADS_THAT_RAN]
