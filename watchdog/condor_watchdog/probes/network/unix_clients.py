"""Tells when a client of a Unix socket is woken by an answer, since the kernel counts no bytes there."""

from __future__ import annotations

import re

from ...linux.procfs import Proc
from ...linux.sock_diag import unix_servers, unix_sockets
from ..processes.open_files import owner_of

_SHORTEST_TIMER = 0.09  # seconds. Pollers seldom sleep less than a tenth, which is also psycopg's timer
# The C library and others connect to these by themselves, and stay connected.
_SYSTEMS = r"/(sss|nscd|nslcd|winbindd?|systemd|dbus|munge|gssproxy|\.X11-unix|nvidia[\w-]*)/|/bus$|^/dev/log$"


class UnixClients:
    def __init__(self, proc: Proc, sockets: dict[str, str]) -> None:
        """`sockets` has a link to each of the job's, by inode."""
        self.answered_by = ""
        self._proc = proc
        servers = unix_servers(set(map(int, sockets)), unix_sockets()) if sockets else {}
        self._servers = {
            owner_of(sockets[str(it)]): path for it, path in servers.items() if not re.search(_SYSTEMS, path)
        }
        self._last: dict[int, tuple[int, float]] = {}  # by tid: its wakes, and a time before the latest of them

    def note_run(self, pid: int, tid: int, since: float, now: float) -> None:
        """Notes that a thread has run between two glances. Two wakes that no timer could be between show an answer."""
        if pid not in self._servers:
            return
        wakes = self._proc.wakes(pid, tid)
        before, earliest = self._last.get(tid, (wakes, 0))
        if wakes > before and now - (since if wakes - before > 1 else earliest) < _SHORTEST_TIMER:
            self.answered_by = self._servers[pid]
        if wakes > before or tid not in self._last:
            self._last[tid] = wakes, since if wakes > before else 0
