"""The measurements behind the results, which last from tick to tick."""

from dataclasses import dataclass, field
from typing import Optional

from ..linux.proc import TICKS_PER_SECOND
from ..probes.files.watched import WatchedFiles
from ..probes.gpus import Gpus
from ..probes.logs.probe import Logs
from ..probes.processes.probe import Processes
from ..rules.base import Seen
from ..rules.clock import Window
from ..settings.setting import Options, Role

RUNNING = "running"
_DEAD_BAND = 0.025
_DEAD_BAND_SHARE = 0.1
_QUIET_GROWTH = 1.25


@dataclass(eq=False, repr=False)
class Record:
    """What a run remembers of its own verdicts."""

    episodes: int = 0
    recoveries: int = 0
    open_rules: list[str] = field(default_factory=list)  # of the episode that the job has not ended yet
    stuck_since: Optional[int] = None
    longest_quiet: float = 0
    published_quiet: Optional[int] = None

    def recover(self) -> None:
        self.recoveries, self.open_rules = self.recoveries + bool(self.open_rules), []

    def note_quiet(self, seconds: float) -> None:
        self.longest_quiet = max(self.longest_quiet, seconds)
        if round(self.longest_quiet) >= max(1, _QUIET_GROWTH * (self.published_quiet or 0)):
            self.published_quiet = round(self.longest_quiet)


@dataclass(eq=False, repr=False)
class Measurements:
    """As they were last published."""

    file_mtime: Optional[int] = None
    recent_cpu: Optional[float] = None
    cpu_window: Window = field(default_factory=Window)
    log_match: Optional[str] = None
    progress: Optional[str] = None
    syscall: Optional[str] = None
    recent_gpu: Optional[float] = None
    record: Record = field(default_factory=Record)

    def update(self, options: Options, seen: Seen) -> None:
        files, logs, processes = seen.find(WatchedFiles), seen.find(Logs), seen.find(Processes)
        if files:
            self.file_mtime = files.newest_mtime
        if logs:
            self.log_match = self.log_match if logs.match is None else logs.match
            self.progress = self.progress if logs.progress_value is None else logs.progress_value
        gpus = seen.find(Gpus)
        self.recent_gpu = None if gpus is None or gpus.busy is None else _steadied(self.recent_gpu, gpus.busy)
        activity = processes.activity if processes else None
        # A part's figure would make a policy hold a busy job, and none should act while the output is sent home.
        if not (processes and processes.sample) or processes.unseen or (activity and activity.cpu_hidden):
            self.recent_cpu = None
            self.cpu_window.clear()
        elif activity and seen.interval.running:
            self._update_cpu(seen.interval.seconds, activity.cpu, options.one_with_role(Role.CPU_AVERAGE))

    def _update_cpu(self, seconds: float, used: float, window: Optional[float]) -> None:
        if window:
            self.cpu_window.add(seconds, used, window)
            seconds, used = sum(self.cpu_window.seconds), sum(self.cpu_window.amounts)
        self.recent_cpu = _steadied(self.recent_cpu, used / seconds, rounding=2 / TICKS_PER_SECOND / seconds)


def _steadied(last: Optional[float], value: float, rounding: float = 0) -> float:
    has_moved = last is None or abs(value - last) > max(_DEAD_BAND, _DEAD_BAND_SHARE * last + rounding)
    return round(value, 2) if has_moved or last is None else last
