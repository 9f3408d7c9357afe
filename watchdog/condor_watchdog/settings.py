"""The one table of settings, and what a job's ad and the site file make of it."""

from __future__ import annotations

from . import values
from .patterns import Pattern
from .records import Record
from .text import shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .condor.ad import Ad
    from .condor.site import Site

PREFIX = "Watchdog"
DEFAULT_STALL_TIMEOUT = 3600.0
IDLE_CORES = 0.05

# In the order that breaks ties.
CODES = {
    "error": 7003,
    "done": 7007,
    "file": 7001,
    "cpu": 7002,
    "syscall": 7004,
    "stall": 7005,
    "progress": 7006,
    "loop": 7008,
}
FIRE_ALONE = ("error", "done")
PROCESS_RULES = ("cpu", "syscall", "stall", "loop")
_LOG_RULES = ("error", "done", "progress")
_CLOCKED_RULES = tuple(rule for rule in CODES if rule != "error")
_JOINT_RULES = tuple(rule for rule in CODES if rule not in FIRE_ALONE)

_PARSERS: dict[str, Callable[[object], object]] = {
    "flag": values.flag,
    "timeout": values.timeout,
    "duration": values.duration,
    "cores": values.cores,
    "count": values.count,
    "path": values.path,
    "paths": values.paths,
    "pattern": Pattern,
    "require": lambda value: values.one_of(value, "any", "all"),
    "action": lambda value: values.one_of(value, "report", "hold", "retry"),
}


class Setting(Record):
    suffix: str
    kind: str
    help: str
    used_by: tuple[str, ...] = ()  # the rules that a bad value turns off
    needs: str = ""

    @property
    def name(self) -> str:
        return PREFIX + self.suffix

    @property
    def field(self) -> str:
        return snake_case(self.suffix) or "watchdog"

    def parse(self, value: object) -> object:
        if value is None:
            raise ValueError("evaluates to undefined: text needs double quotes")
        return _PARSERS[self.kind](value)


TABLE = (
    Setting("", "flag", "true watches the job, false opts out"),
    Setting("StallTimeout", "timeout", "stuck after this long with no sign of life", ("stall",)),
    Setting("Files", "paths", "files, folders or globs that should keep changing", ("file",)),
    Setting("FileTimeout", "timeout", "stuck after this long with no change to the files", ("file",), "Files"),
    Setting("CpuTimeout", "timeout", "stuck after this long with next to no CPU", ("cpu",)),
    Setting("CpuBelow", "cores", "what counts as next to no CPU (default 0.05 cores)", ("cpu",)),
    Setting("ErrorPattern", "pattern", "stuck once a log line matches", ("error",)),
    Setting("ErrorTimeout", "duration", "time to exit after the error (default 0)", ("error",), "ErrorPattern"),
    Setting("SyscallTimeout", "timeout", "stuck after this long with no thread running", ("syscall",)),
    Setting("SyscallPattern", "pattern", "judge only threads in a call like this", ("syscall",), "SyscallTimeout"),
    Setting("ProgressPattern", "pattern", "log lines that show progress", ("progress",), "ProgressTimeout"),
    Setting("ProgressTimeout", "timeout", "stuck after this long with no progress", ("progress",), "ProgressPattern"),
    Setting("DonePattern", "pattern", "the job's last words", ("done",)),
    Setting("DoneTimeout", "timeout", "time to exit after the last words (default 10m)", ("done",), "DonePattern"),
    Setting("LoopTimeout", "timeout", "stuck after this long in a loop of calls; consents to tracing", ("loop",)),
    Setting("LogFiles", "paths", "the logs that patterns read (default stdout and stderr)", _LOG_RULES),
    Setting("IgnorePattern", "pattern", "log lines that no other pattern sees", _LOG_RULES),
    Setting("LogLines", "count", "how many of the last log lines go into the evidence (default 0)"),
    Setting("Grace", "duration", "no clock runs for this long after the start (default 0)", _CLOCKED_RULES),
    Setting("StartPattern", "pattern", "no clock runs until a log line matches", _CLOCKED_RULES),
    Setting("Require", "require", "any (default) or all of the rules must fire", _JOINT_RULES),
    Setting("Probe", "path", "your own executable: job ad on stdin, attributes on stdout"),
    Setting("ProbeInterval", "duration", "time between runs of your probe (default 10m)"),
    Setting("Action", "action", "report (default), hold or retry"),
    Setting("Retries", "count", "how often retry starts the job again (default 2)"),
)
BY_NAME = {setting.name.lower(): setting for setting in TABLE}
ACCESS_POINT_ONLY = ("Action", "Retries")


class Settings(Record):
    watchdog: bool = True
    stall_timeout: float = 0
    files: list[str] = []
    file_timeout: float = 0
    cpu_timeout: float = 0
    cpu_below: float = IDLE_CORES
    error_pattern: Pattern | None = None
    error_timeout: float = 0
    syscall_timeout: float = 0
    syscall_pattern: Pattern | None = None
    progress_pattern: Pattern | None = None
    progress_timeout: float = 0
    done_pattern: Pattern | None = None
    done_timeout: float = 600
    loop_timeout: float = 0
    log_files: list[str] = []
    ignore_pattern: Pattern | None = None
    log_lines: int = 0
    grace: float = 0
    start_pattern: Pattern | None = None
    require: str = "any"
    probe: str = ""
    probe_interval: float = 600
    action: str = "report"
    retries: int = 2

    allow_trace: bool = True
    rules: list[str] = []  # those that are on, in the order of CODES
    mistakes: list[str] = []  # bad settings
    problems: list[str] = []  # anything else that the job's owner should know
    unknown_names: list[str] = []

    @property
    def all_problems(self) -> list[str]:
        return self.mistakes + self.problems

    @property
    def has_log_pattern(self) -> bool:
        return bool(self.error_pattern or self.done_pattern or self.progress_pattern or self.start_pattern)

    @property
    def reads_logs(self) -> bool:
        return self.has_log_pattern or self.log_lines > 0


def snake_case(name: str) -> str:
    return "".join("_" + letter.lower() if letter.isupper() else letter for letter in name).lstrip("_")


def read_settings(ad: Ad, site: Site, every_default: bool = False) -> Settings:
    """`every_default` also checks the site's defaults that this job has no use for."""
    settings = Settings(allow_trace=site.allow_trace)
    own = {name.lower(): name for name in ad.names(PREFIX)}
    may_look_idle = ad.flag("InteractiveJob") or ad.flag("RequestGPUs")
    defaults = _site_defaults(site, may_look_idle, settings.problems)
    present = set(BY_NAME) if every_default else {PREFIX.lower(), *defaults, *own}
    # A default that lacks its partner waits for a job that brings one.
    given = {key: name for key, name in defaults.items() if (PREFIX + BY_NAME[key].needs).lower() in present} | own
    bad: list[Setting] = []
    for key, name in given.items():
        text = (ad if key in own else site.entries).text(name) or ""
        setting = BY_NAME.get(key)
        try:
            if setting is None:
                settings.unknown_names.append(name)
                raise ValueError("is no watchdog setting")
            value = setting.parse(ad.evaluate(text))
            if setting.needs and (PREFIX + setting.needs).lower() not in present:
                raise ValueError(f"needs {PREFIX}{setting.needs}")
            setattr(settings, setting.field, value)
        except ValueError as why:
            place = "" if key in own else site.place(name) + ": "
            settings.mistakes.append(f"{place}{shorten(name, 60)} = {shorten(text, 80)} {why}")
            if setting:
                bad.append(setting)
    _choose_rules(settings, bad, may_look_idle)
    settings.problems += site.mistakes
    return settings


def _site_defaults(site: Site, may_look_idle: bool, problems: list[str]) -> dict[str, str]:
    """The site's settings that apply to this job, by lower-case name."""
    defaults = {}
    for name in site.entries.names(PREFIX):
        setting = BY_NAME.get(name.lower())
        if setting is None:
            problems.append(f"{site.place(name)}: {shorten(name, 60)} is no watchdog setting")
        elif setting.suffix in ACCESS_POINT_ONLY:
            problems.append(f"{site.place(name)}: {name} has no effect here, since the access point reads it")
        elif not (may_look_idle and setting.kind == "timeout" and setting.suffix != "DoneTimeout"):
            defaults[name.lower()] = name
    return defaults


def _choose_rules(settings: Settings, bad: list[Setting], may_look_idle: bool) -> None:
    asked = {
        "error": settings.error_pattern,
        "done": settings.done_pattern,
        "file": settings.file_timeout,
        "cpu": settings.cpu_timeout,
        "syscall": settings.syscall_timeout,
        "stall": settings.stall_timeout,
        "progress": settings.progress_timeout,
        "loop": settings.loop_timeout,
    }
    off = {rule for setting in bad for rule in setting.used_by}
    if any(setting.used_by == _LOG_RULES for setting in bad):  # no line can be trusted, the start line included
        off.update(_CLOCKED_RULES if settings.start_pattern else ())
        settings.error_pattern = settings.done_pattern = settings.progress_pattern = settings.start_pattern = None
        settings.log_lines = 0
    # Without one of its rules, "all" would be quicker to fire than its user meant.
    lost = any(len(each.used_by) == 1 and each.used_by[0] in _JOINT_RULES for each in bad) or (
        "progress" in off and asked["progress"]
    )
    if settings.require == "all" and (lost or settings.unknown_names):
        off.update(_JOINT_RULES)
    settings.rules = [rule for rule in CODES if asked[rule] and rule not in off]
    if not (any(asked.values()) or bad or settings.unknown_names):
        if may_look_idle:
            settings.problems.append(
                "No default timeout applies to an interactive or GPU job: set WatchdogStallTimeout"
            )
        else:
            settings.stall_timeout = DEFAULT_STALL_TIMEOUT
            settings.rules = ["stall"]
