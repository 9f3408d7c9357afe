"""Rules decide, one file each, and do no I/O. docs/writing-a-rule.md shows how to add one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Any

from ..settings.setting import PREFIX
from . import stall
from .base import Rule

# WatchdogTimeout turns these on. They count as one under "all", and among the nodes of a parallel job.
COVERED = (
    "idle",
    "spin",
    "stall",
)
_LISTED = (
    *COVERED,
    "cpu",
    "done",
    "error",
    "file",
    "gpu",
    "loop",
    "progress",
    "syscall",
)

# For a watched job whose settings turn on no rule.
DEFAULT_SETTING, DEFAULT_SECONDS = stall.TIMEOUT, 3600.0


@cache
def _load(name: str) -> Rule[Any]:
    rule: Rule[Any] = getattr(import_module(f".{name}", __name__), name.title())()
    return rule


def in_order(names: Iterable[str]) -> list[Rule[Any]]:
    """The order that breaks ties."""
    return sorted(map(_load, set(names)), key=lambda rule: (not rule.fires_alone, rule.code))


def owners(setting_names: Iterable[str]) -> list[Rule[Any]]:
    """A rule's settings begin with its name, so a job pays only for the rules that it mentions."""
    return in_order(
        name for each in setting_names for name in _LISTED if each.lower().startswith(PREFIX.lower() + name)
    )


class _Rules(Mapping[str, Rule[Any]]):
    """By name. Each is loaded when it is first asked for."""

    def __getitem__(self, name: str) -> Rule[Any]:
        if name not in _LISTED:
            raise KeyError(name)
        return _load(name)

    def __iter__(self) -> Iterator[str]:
        return (rule.name for rule in in_order(_LISTED))

    def __len__(self) -> int:
        return len(_LISTED)


RULES = _Rules()
