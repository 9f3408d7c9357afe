"""What the log probe returns and remembers, and what the job's settings ask of it."""

from dataclasses import dataclass, field
from typing import NamedTuple, Optional

from ...settings.common import LOG_LINES, START_PATTERN
from ...settings.setting import Options, Role
from .cursor import Cursor


class Matches(NamedTuple):
    first: str
    last: str


@dataclass(eq=False, repr=False)
class LogNews:
    """What the job has logged since the last tick."""

    grew: bool = False
    matches: dict[str, Matches] = field(default_factory=dict)  # by the name of the pattern's setting
    match: Optional[str] = None  # the last of all those
    started: bool = False
    progressed: bool = False
    progress_line: Optional[str] = None
    progress_value: Optional[str] = None
    frozen_values: list[str] = field(default_factory=list)  # the first few that were printed again
    latest_value: Optional[str] = None  # also from an earlier tick
    repeated_line: Optional[str] = None  # the logs end in this line, over and over
    last_lines: list[str] = field(default_factory=list)
    unseen: str = ""
    blind_spot: str = ""  # where the job may print without our seeing it
    is_streamed: bool = False
    stays_missing: bool = False
    found: int = 0  # how many logs there are
    readable: bool = True  # false where no log at all could be read


@dataclass(eq=False, repr=False)
class LogMemory:
    """Where each log has been read to."""

    cursors: list[Cursor] = field(default_factory=list)
    values: dict[str, str] = field(default_factory=dict)  # the latest progress value of each log, the newest last
    counters: dict[str, int] = field(default_factory=dict)
    missing_ticks: int = 0  # for how many ticks a log has not been found, up to a few
    tail: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)  # last lines without their end
    looked: bool = False  # with the job running, so that any log not known by now came later
    run_started: Optional[float] = None  # epoch time of the run's first process


@dataclass(eq=False, repr=False)
class Known:
    """What one file has had lately. Digests, never text."""

    offset: int = 0  # of its first line that has not been read to the end
    size: int = 0
    check: int = 0  # of the bytes before that size
    lines: list[int] = field(default_factory=list)  # the latest last


def has_log_pattern(options: Options) -> bool:
    return options[START_PATTERN] is not None or any(map(options.with_role, (Role.LOG_LINES, Role.LOG_COUNTER)))


def reads_logs(options: Options) -> bool:
    return has_log_pattern(options) or options[LOG_LINES] > 0
