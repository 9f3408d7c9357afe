"""Catches a job in the act of moving data over TCP connections that each last a moment. Only helpers call this.

No counter of the job's shows such traffic. The kernel tells anyone how much each closing connection has carried, but
not whose it was. So a peer is taken for the job's if one of its sockets was seen to lead there, or if connections to
that peer close only just after the job has run.
"""

from __future__ import annotations

import time
from collections import defaultdict
from contextlib import closing

from ...linux import sock_diag
from ...linux.procfs import Gone, Proc
from ..helper import keep_alive
from .sample import Thread

_SECONDS = (1.2, 6.0)  # the least and the most; between them, the watch is longer where ticks are further apart
_SHARE_OF_INTERVAL = 0.05
_STEP = 0.0005
_MOST_THREADS = 32
_JUST_AFTER = 0.05
_TELLING_COINCIDENCES = 3
_MOSTLY_ASLEEP = 0.5
_HANDSHAKE_BYTES = 4  # SYN and FIN each count as a byte
UNCOUNTED = 1e9  # the rate of connections that were seen and could not be counted: in doubt, they carry data


def watch_connections(proc: Proc, threads: list[Thread], interval: float) -> float:
    """Returns the bytes a second on short connections. `threads` are those that keep waking."""
    began, (least, most) = time.monotonic(), _SECONDS
    usual = min(most, max(least, _SHARE_OF_INTERVAL * interval))
    with closing(sock_diag.ClosedConnections()) as closings:
        watch = _Watch(proc, threads[:_MOST_THREADS], closings.is_on)
        while (seconds := time.monotonic() - began) < (most if watch.is_in_doubt() else usual):
            keep_alive()
            watch.glance()
            watch.hear(closings.take())
            time.sleep(_STEP)
    return UNCOUNTED if watch.is_uncounted else watch.carried() / seconds


class _Watch:
    def __init__(self, proc: Proc, threads: list[Thread], hears_closings: bool) -> None:
        self.is_uncounted = False
        self._proc, self._threads, self._hears_closings = proc, threads, hears_closings
        self._sockets = {target for thread in threads for target in proc.descriptors(thread.pid).values()}
        self._counters: dict[int, tuple[int, int]] = {}
        self._last_ran = self._last_sighting = 0.0
        self._steps, self._steps_awake = 0, 0
        self._own_peers: set[str] = set()
        self._bytes: dict[str, list[int]] = defaultdict(list)  # of each connection that carried data, by peer
        self._others_peers: set[str] = set()  # some connections to these closed while the job slept

    def glance(self) -> None:
        now = time.monotonic()
        for thread in self._threads:
            try:
                counters = self._proc.run_counters(thread.pid, thread.tid)
            except Gone:
                continue
            if self._counters.setdefault(thread.tid, counters) != counters:
                self._counters[thread.tid], self._last_ran = counters, now
            for pid in [thread.pid, *self._newest_descendants(thread)]:
                self._look_for_sockets(pid)
        self._steps += 1
        self._steps_awake += now - self._last_ran < _JUST_AFTER

    def hear(self, connections: list[sock_diag.Connection]) -> None:
        now = time.monotonic()
        for each in connections:
            if each.payload > _HANDSHAKE_BYTES:
                self._bytes[each.peer].append(each.payload)
                if now - self._last_sighting < 10 * _STEP:  # it closed before we could ask where it led
                    self._own_peers.add(each.peer)
                self.glance()  # we may have been woken in the job's place
                if now - self._last_ran > _JUST_AFTER:
                    self._others_peers.add(each.peer)

    def carried(self) -> int:
        """Returns the bytes to the busiest of the job's peers: on loopback both ends of a connection are heard of."""
        return max((sum(sizes) for peer, sizes in self._bytes.items() if self._is_own(peer)), default=0)

    def is_in_doubt(self) -> bool:
        """Returns whether something points to the job, and not enough yet."""
        suspects = self._own_peers or self._last_sighting or self._bytes.keys() - self._others_peers
        return bool(suspects) and not (self.carried() or self.is_uncounted)

    def _is_own(self, peer: str) -> bool:
        coincides = peer not in self._others_peers and len(self._bytes[peer]) >= _TELLING_COINCIDENCES
        return peer in self._own_peers or (coincides and self._steps_awake < _MOSTLY_ASLEEP * self._steps)

    def _newest_descendants(self, thread: Thread) -> list[int]:
        """Returns a thread's newest children and theirs, such as the `curl` of a shell's loop."""
        children = self._proc.children(thread.pid, thread.tid)[-2:]
        return children + [pid for child in children for pid in self._proc.children(child, child)[-2:]]

    def _look_for_sockets(self, pid: int) -> None:
        for number, target in self._proc.descriptors(pid).items():
            if not target.startswith("socket:[") or target in self._sockets:
                continue
            self._sockets.add(target)
            if not sock_diag.may_be_tcp(f"{self._proc.root}/{pid}/fd/{number}"):
                continue
            if not self._hears_closings or self._proc.link(f"{pid}/ns/net") not in ("", self._proc.link("self/ns/net")):
                self.is_uncounted = True
            elif found := sock_diag.connections({int(target[8:-1])}):
                self._own_peers.add(found[0].peer)
            elif self._proc.link(f"{pid}/fd/{number}") == target:
                self._sockets.remove(target)  # it is not connected yet
            else:
                self._last_sighting = time.monotonic()
