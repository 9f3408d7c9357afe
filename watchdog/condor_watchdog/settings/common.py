"""The settings that belong to no one rule."""

from __future__ import annotations

from typing import Any

from . import kinds
from .spec import INTERACTIVE, Setting

WATCHDOG = Setting("", kinds.FLAG, "true watches the job, false opts out", default=True)
ONE_TIMEOUT = Setting(
    "Timeout",
    kinds.TIMEOUT,
    "stuck after this long without work: silent, repeating itself, or spinning",
    no_site_default_for=(INTERACTIVE,),
)
LOG_FILES = Setting("LogFiles", kinds.PATHS, "the logs that patterns read (default stdout and stderr)")
IGNORE_PATTERN = Setting("IgnorePattern", kinds.PATTERN, "log lines that no other pattern sees")
IGNORE = Setting("Ignore", kinds.PATHS, "monitors beside the job, as programs or files, which give no sign of work")
LOG_LINES = Setting("LogLines", kinds.COUNT, "how many of the last log lines go into the evidence (default 0)")
GRACE = Setting("Grace", kinds.DURATION, "no clock runs for this long after the start (default 0)")
START_PATTERN = Setting("StartPattern", kinds.PATTERN, "no clock runs until a log line matches")
REQUIRE = Setting("Require", kinds.one_of("any", "all"), "any (default) or all of the rules must fire")
SCRIPT = Setting("Probe", kinds.PATH, "your own executable: job ad on stdin, attributes on stdout")
SCRIPT_INTERVAL = Setting("ProbeInterval", kinds.DURATION, "time between runs of your probe (default 10m)", 600.0)
POST_MORTEM = Setting(
    "PostMortem", kinds.FLAG, "true sends the post-mortem home at each verdict; false sends nothing home"
)
ACTION = Setting("Action", kinds.one_of("report", "hold", "retry", "remove"), "report (default), hold, retry or remove")
RETRIES = Setting("Retries", kinds.COUNT, "how often retry starts the job again (default 2)", 2)

COMMON: tuple[Setting[Any], ...] = (
    IGNORE, LOG_FILES, IGNORE_PATTERN, LOG_LINES, GRACE, START_PATTERN, REQUIRE, SCRIPT, SCRIPT_INTERVAL, POST_MORTEM,
    ACTION, RETRIES,
)  # fmt: skip
ACCESS_POINT_ONLY = (ACTION, RETRIES)
