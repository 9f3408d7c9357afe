"""The measurements behind the results, which last from tick to tick."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Optional

from ..linux.proc import TICKS_PER_SECOND
from ..probes.files.watched import WatchedFiles
from ..probes.logs.probe import Logs
from ..probes.processes.probe import Processes
from ..rules.base import Seen
from ..rules.clock import Window
from ..settings.setting import Options, Role

RUNNING = "running"
_DEAD_BAND_CORES = 0.025
_DEAD_BAND_SHARE = 0.1


@dataclass
class Measurements:
    """As they were last published."""

    file_mtime: Optional[int] = None
    recent_cpu: Optional[float] = None
    cpu_window: Window = field(default_factory=Window)
    log_match: Optional[str] = None
    progress: Optional[str] = None
    syscall: Optional[str] = None

    def update(self, options: Options, seen: Seen) -> None:
        files, logs, processes = seen.find(WatchedFiles), seen.find(Logs), seen.find(Processes)
        if files:
            self.file_mtime = files.newest_mtime
        if logs:
            self.log_match = self.log_match if logs.match is None else logs.match
            self.progress = self.progress if logs.progress_value is None else logs.progress_value
        activity = processes.activity if processes else None
        # A part's figure would make a policy hold a busy job, and none should act while the output is sent home.
        if not (processes and processes.sample) or processes.unseen or (activity and activity.cpu_hidden):
            self.recent_cpu = None
            self.cpu_window.clear()
        elif activity and seen.interval.running:
            self._update_cpu(seen.interval.seconds, activity.cpu, options.one_with_role(Role.CPU_AVERAGE))

    def _update_cpu(self, seconds: float, used: float, window: float | None) -> None:
        if window:
            self.cpu_window.add(seconds, used, window)
            seconds, used = sum(self.cpu_window.seconds), sum(self.cpu_window.amounts)
        cores, last = used / seconds, self.recent_cpu
        rounding = 2 / TICKS_PER_SECOND / seconds
        if last is None or abs(cores - last) > max(_DEAD_BAND_CORES, _DEAD_BAND_SHARE * last + rounding):
            self.recent_cpu = round(cores, 2)
