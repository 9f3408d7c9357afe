"""A setting, and the values that one job has for them all."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from ..condor.site import Site
from ..text import snake_case

T = TypeVar("T")
PREFIX = "Watchdog"
# Kinds of job that can look idle while they are in use, by the attribute that marks them.
INTERACTIVE, GPU = "InteractiveJob", "RequestGPUs"
MAY_LOOK_IDLE = (INTERACTIVE, GPU)


@dataclass(eq=False)
class Kind(Generic[T]):
    """A type of value."""

    parse: Callable[[object], T]  # a ValueError's message completes "NAME = VALUE ..."
    unset: T
    metavar: str  # for `run --help`
    in_words: Callable[[Any], str] = str
    example: str = '"1"'  # a harmless value as ClassAd text. The access point's file types each command by it
    is_number: bool = False

    @property
    def is_text(self) -> bool:
        return self.example.startswith('"')


class Role(Enum):
    """What a probe or a measurement does with a rule's setting. So these need know no rule."""

    WATCHED_FILES = auto()
    LOG_LINES = auto()  # a pattern, whose first and last match are reported
    LOG_COUNTER = auto()  # a pattern, whose captured value is followed
    CALLS = auto()  # a pattern for the calls that threads stay in
    CPU_AVERAGE = auto()  # the time over which RecentCpu is taken


@dataclass(eq=False)
class Setting(Generic[T]):
    """One attribute of the job, and the key to its value in `Options`."""

    suffix: str
    kind: Kind[T]
    help: str
    default: T | None = None
    needs: str = ""  # the suffix of the setting without which this one is a mistake
    role: Role | None = None
    no_site_default_for: tuple[str, ...] = ()  # kinds of job
    site_default_only_for: str = ""

    @property
    def name(self) -> str:
        return PREFIX + self.suffix

    @property
    def flag(self) -> str:
        return "--" + snake_case(self.suffix).replace("_", "-")

    def parse(self, value: object) -> T:
        if value is None:
            raise ValueError("evaluates to undefined: text needs double quotes")
        return self.kind.parse(value)


class Options:
    """What a job's ad and the site file come to."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.values: dict[Setting[Any], Any] = {}
        self.rules: list[str] = []  # those that are on, in the order that breaks ties
        self.implied: set[Setting[Any]] = set()  # those that have their value from WatchdogTimeout
        self.mistakes: list[str] = []  # bad settings
        self.problems: list[str] = []  # anything else that the job's owner should know
        self.unknown_names: list[str] = []

    def __getitem__(self, setting: Setting[T]) -> T:
        value: T = self.values.get(setting, setting.kind.unset if setting.default is None else setting.default)
        return value

    def with_role(self, role: Role) -> dict[str, Any]:
        """Returns the values that are set, by the setting's name."""
        return {setting.name: value for setting, value in self.values.items() if setting.role is role}

    def one_with_role(self, role: Role) -> Any:
        return next(iter(self.with_role(role).values()), None)

    @property
    def all_problems(self) -> list[str]:
        return self.mistakes + self.problems
