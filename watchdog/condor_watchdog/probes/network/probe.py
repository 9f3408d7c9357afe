"""The watch for short connections, which runs after a tick has published, and its result for the next tick."""

from dataclasses import dataclass
from typing import Optional

from ... import limits
from ..base import Probe, ProbeContext
from ..helper import NoAnswer, ask_helper
from ..processes.probe import sample_of
from .flows import Classifier, ShortTraffic

_SHORTEST_SECONDS = 1.5
_CORES_OVER_THE_TIMEOUT, _MOST_CORES = 0.01, 0.1


@dataclass(eq=False, repr=False)
class ShortTrafficState:
    found: Optional[ShortTraffic] = None


class ShortTrafficProbe(Probe[ShortTraffic, ShortTrafficState]):
    """Returns what the watch after the last tick has found."""

    name = "short_traffic"
    subject = "The job's short connections"
    state_type = ShortTrafficState

    def collect(self, context: ProbeContext, memory: ShortTrafficState) -> ShortTraffic:
        found, memory.found = memory.found, None
        return found or ShortTraffic()


class ConnectionWatchProbe(Probe[None, ShortTrafficState]):
    name, subject, state_type = ShortTrafficProbe.name, ShortTrafficProbe.subject, ShortTrafficState

    def __init__(self, tids: list[int], timeout: float, classify: Classifier, is_patient: bool = False) -> None:
        """`tids` are the threads that keep waking, the latest first. A patient watch goes on until one has woken."""
        self._tids, self._classify = tids, classify
        self.seconds = min(max(timeout, _SHORTEST_SECONDS), limits.WATCH_SECONDS)
        self._longest = limits.LONGEST_WATCH_SECONDS if is_patient else self.seconds
        self._cores = min(_CORES_OVER_THE_TIMEOUT * max(1, timeout / self.seconds), _MOST_CORES)

    def collect(self, context: ProbeContext, memory: ShortTrafficState) -> None:
        from .watch import watch_connections

        if (sample := sample_of(context.seen)) is None:
            return
        pids = {thread.tid: thread.pid for thread in sample.threads}
        threads = {tid: pids[tid] for tid in self._tids if tid in pids}

        def watch() -> ShortTraffic:
            sockets, seconds = sample.holdings.sockets, (self.seconds, self._longest)
            found = watch_connections(context.proc, threads, sockets, seconds, self._cores, self._classify)
            return found._replace(seconds=self.seconds)

        try:
            patience = self._longest + limits.HELPER_SECONDS
            memory.found = ask_helper(context.folder, "connections", ShortTraffic, watch, patience)
        except NoAnswer as why:
            memory.found = ShortTraffic(unavailable=f"the watch on the job's sockets failed: {why}")
