"""None of the watched files has changed or appeared for the timeout."""

from __future__ import annotations

from ..probes.base import Observations
from ..probes.files.probes import WatchedFileProbe
from ..probes.logs.probe import LogProbe
from ..settings import kinds
from ..settings.spec import MAY_LOOK_IDLE, Options, Role, Setting
from ..text import elapsed, listing, shorten, shorten_path
from .base import FIRING, UNKNOWN, Clock, Finding, Rule, Words

FILES = Setting("Files", kinds.PATHS, "files, folders or globs that should keep changing", role=Role.WATCHED_FILES)
TIMEOUT = Setting(
    "FileTimeout",
    kinds.TIMEOUT,
    "stuck after this long with no change to the files",
    needs="Files",
    no_site_default_for=MAY_LOOK_IDLE,
)


class File(Rule[Clock]):
    name, code = "file", 7001
    settings, switch = (FILES, TIMEOUT), TIMEOUT
    needs = (WatchedFileProbe,)
    state_type = Clock
    scope = "node_0"
    advice = "If the job was healthy, check the names in WatchdogFiles or raise WatchdogFileTimeout."

    def in_words(self, options: Options, words: Words) -> str:
        return f"there is no change to {words(FILES)} for {words(TIMEOUT)}"

    def judge(self, options: Options, seen: Observations, memory: Clock) -> Finding:
        files, logs = seen[WatchedFileProbe], seen.find(LogProbe)
        if files.changed:
            memory.restart()
            return Finding()
        if files.unavailable:
            return Finding(UNKNOWN, files.unavailable)
        memory.advance(seen.interval)
        if not (seen.interval.counts and memory.has_reached(options[TIMEOUT])):
            return Finding()
        names = listing([shorten_path(name) for name in options[FILES]])
        what = "No sign of" if files.newest_mtime is None else "No change to"
        text = f"{what} {names} {elapsed(memory.seconds, options[TIMEOUT])}"
        if logs and logs.latest_value is not None:
            return Finding(FIRING, text, f", and the last progress value was {shorten(logs.latest_value, 80)}")
        return Finding(FIRING, text)
