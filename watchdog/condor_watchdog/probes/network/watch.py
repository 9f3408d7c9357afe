"""Watches a job for TCP connections that each last a moment. Only helpers call this.

No counter of the job's shows such traffic. The kernel tells anyone how much each closing connection has carried, but
not whose it was. So one is taken for the job's if the job was seen to hold it, or ran just when its data came.
"""

from __future__ import annotations

import time
from collections import defaultdict
from contextlib import closing, suppress

from ...linux import sock_diag
from ...linux.procfs import Denied, Gone, Proc
from ...linux.sock_diag import Connection, Endpoint
from ..helper import keep_alive
from .coincidence import RunHistory
from .flows import Classifier, Exchange, Flow, ShortTraffic, flow_of
from .unix_clients import UnixClients

_MOST_THREADS = 64
_MOST_CONNECTIONS = 5000
_GLANCE_SECONDS, _THREAD_SECONDS = 70e-6, 20e-6  # of CPU, for waking and for each thread's counters
_SPARE_SHARE = 0.2  # of the CPU budget, which may be spent ahead of time
_REVIEW_SECONDS = 3
_SIGNIFICANCE, _EARLY_SIGNIFICANCE = 0.04, 0.0005  # with all early reviews, that makes 5%
# Its daemons connect on timers, which can keep step with a job's. Its tools hold a connection long enough to be seen.
_HTCONDORS_PORT = 9618
_FLAG_BYTES = 4  # SYN and FIN each count as a byte


def watch_connections(
    proc: Proc,
    threads: dict[int, int],
    sockets: dict[str, str],
    seconds: tuple[float, float],
    cores: float,
    classify: Classifier,
) -> ShortTraffic:
    """Returns what the job has exchanged over connections that closed meanwhile.

    `threads` has the pid of each that keeps waking, and `sockets` the job's lasting ones. The watch uses about so many
    cores. It lasts the first number of seconds, or up to the second until a thread has run, and ends once data moves.
    """
    began, cpu_before = time.monotonic(), time.process_time()
    with closing(sock_diag.ClosedConnections()) as closings:
        watch, reviewed, end = _Watch(proc, threads, sockets, began), began, began + seconds[0]
        while watch.threads and (now := time.monotonic()) < end:
            keep_alive()
            end = end if watch.has_run else min(max(end, now + _REVIEW_SECONDS), began + seconds[1])
            watch.glance(now, closings.take())
            if now - reviewed > _REVIEW_SECONDS and watch.has_run:
                reviewed, found = now, watch.review(classify, _EARLY_SIGNIFICANCE, now - began)
                if found.exchange == Exchange.DATA:
                    return found
            step = (_GLANCE_SECONDS + _THREAD_SECONDS * len(watch.threads)) / cores
            overspent = (time.process_time() - cpu_before) / cores - (now - began) - _SPARE_SHARE * seconds[0]
            time.sleep(min(1, max(step, overspent)))
        if watch.sighted and not closings.is_on:  # what cannot be counted may be data
            return ShortTraffic(exchange=int(Exchange.DATA))
    return watch.review(classify, _SIGNIFICANCE, max(time.monotonic() - began, 1))


class _Watch:
    def __init__(self, proc: Proc, threads: dict[int, int], links: dict[str, str], began: float) -> None:
        # By tid: its pid, and the first thread of those that have started it, for which its CPU counts.
        self.threads = {tid: (pid, tid) for tid, pid in list(threads.items())[:_MOST_THREADS]}
        self.sighted: set[tuple[Endpoint, Endpoint]] = set()
        self.has_run, sockets = False, set(map(int, links))
        self._proc, self._glanced, self._clients = proc, began, UnixClients(proc, links)
        self._history = RunHistory(began)
        self._runtimes: dict[int, int] = {}
        self._closed: list[tuple[Connection, int]] = []  # with the slot of its last data
        self._ports = sock_diag.listening_ports()
        self._own_ports = {port for inode, port in self._ports.items() if inode in sockets}
        self._asked = set(sockets)
        pids = set(threads.values())
        self._old_descriptors = {pid: set(self._numbers(f"{pid}/fd")) for pid in pids}
        self._old_tids = {tid for pid in pids for tid in self._numbers(f"{pid}/task")}

    def glance(self, now: float, closed: list[Connection]) -> None:
        self._history.advance(now)
        for tid, (pid, root) in list(self.threads.items()):
            try:
                runtime = self._proc.run_counters(pid, tid)[0]
            except (Gone, Denied):
                del self.threads[tid]
                continue
            if runtime != self._runtimes.get(tid):
                self._clients.note_run(pid, tid, self._glanced, time.monotonic())
            if gain := runtime - self._runtimes.setdefault(tid, runtime):
                self._runtimes[tid], self.has_run = runtime, True
                self._history.add(root, gain)
                self._look_for_sockets(pid)
                self._follow_offspring(pid, tid, root)
        self._glanced = now
        for each in closed:
            if each.received + each.sent > _FLAG_BYTES and len(self._closed) < _MOST_CONNECTIONS:
                self._closed.append((each, self._history.slot_at(now - min(each.since_received, each.since_sent))))

    def review(self, classify: Classifier, significance: float, seconds: float) -> ShortTraffic:
        """Returns what the job's connections have carried so far."""
        own: set[Connection] = set()
        groups: dict[object, list[tuple[Connection, int]]] = defaultdict(list)
        served = set(self._ports.values())
        for each, slot in self._closed:
            if (each.local, each.peer) in self.sighted or each.local.port in self._own_ports:
                own.add(each)
            # On loopback a server's end is heard of too.
            elif each.local.port not in served and each.peer.port != _HTCONDORS_PORT:
                kind = classify(flow_of(each))
                groups[kind, each.peer].append((each, slot))
                groups[kind].append((each, slot))  # a crawler asks each peer once
        distinct = list({tuple(group) for group in groups.values()})
        coinciding = self._history.coinciding([{slot for _, slot in group} for group in distinct], significance)
        own.update(each for group, slots in zip(distinct, coinciding) for each, slot in group if slot in slots)
        ends = {(each.local, each.peer) for each in own}
        outward = [(flow_of(each), str(each.peer)) for each in own if (each.peer, each.local) not in ends]
        otherwise = Exchange.TALK if self._clients.answered_by else Exchange.NONE, self._clients.answered_by
        exchange, peer = max([otherwise, *((classify(flow), peer) for flow, peer in outward)])
        rate, total = sum(it.received + it.sent for it in own) / seconds, map(sum, zip(*(it for it, _ in outward)))
        return ShortTraffic(0, int(exchange), rate, "", peer, Flow(*total))

    def _follow_offspring(self, pid: int, tid: int, root: int) -> None:
        """Adds new children and threads, such as the `curl` of a shell's loop."""
        new = {child: child for child in self._proc.children(pid, tid)[-2:]}
        new.update({other: pid for other in self._numbers(f"{pid}/task") if other not in self._old_tids})
        for other, owner in new.items():
            if other not in self.threads and len(self.threads) < 2 * _MOST_THREADS:
                self.threads[other] = owner, root

    def _look_for_sockets(self, pid: int) -> None:
        numbers, old = set(self._numbers(f"{pid}/fd")), self._old_descriptors.setdefault(pid, set())
        old &= numbers
        for link in (f"{pid}/fd/{number}" for number in numbers - old):
            target = self._proc.link(link)
            if not target.startswith("socket:[") or (inode := int(target[len("socket:[") : -1])) in self._asked:
                continue
            if not sock_diag.may_be_tcp(f"{self._proc.root}/{link}"):
                self._asked.add(inode)
            elif found := sock_diag.connections({inode}):  # or else it is not connected yet
                self._asked.add(inode)
                self.sighted.add((found[0].local, found[0].peer))

    def _numbers(self, folder: str) -> list[int]:
        with suppress(Gone, Denied):
            return self._proc.numbers(folder)
        return []
