"""What every rule reads, and what it answers."""

from __future__ import annotations

from ..activity import Activity
from ..clock import Interval
from ..records import Record
from ..samples import TICKS_PER_SECOND, CallNews, FileNews, LogNews

QUIET = "quiet"
FIRING = "firing"
UNKNOWN = "unknown"
SUSPECTED = "suspected"  # it takes a trace to tell


class Observation(Record):
    """All that one tick has seen."""

    interval: Interval = Interval()
    present: bool = True  # the job has not exited
    activity: Activity | None = None  # None unless its processes were seen at both ends of the interval
    processes_unseen: str = ""
    files: FileNews = FileNews()
    logs: LogNews = LogNews()
    calls: CallNews = CallNews()

    def latest_cores(self) -> float:
        """Less the rounding of /proc, which in a very short interval would look like a busy job."""
        if self.activity is None or self.interval.seconds <= 0:
            return 0.0
        return max(0.0, self.activity.cpu - 1 / TICKS_PER_SECOND) / self.interval.seconds

    def files_changed(self) -> bool:
        wrote_unseen = self.files.writes_unseen and self.activity is not None and self.activity.wrote
        return self.files.any_changed or self.logs.grew or wrote_unseen


class Finding(Record):
    status: str = QUIET
    text: str = ""  # what was seen against which limit, or why nothing could be
    thread: int = 0  # the thread that it is about, if one
