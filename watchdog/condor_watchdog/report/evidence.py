"""The format of `ChirpWatchdogEvidence`: process entries, then log lines, on one line that fits a chirp update."""

from __future__ import annotations

from .. import limits
from ..condor.quoting import fit, size
from ..text import clean, shorten
from .tree import TreeEntry

_SEPARATOR = " | "
_LOG = "log: "
_ROOM = limits.VALUE_BYTES - 2
_ROOM_FOR_LOGS = 600


def entry(process: TreeEntry) -> str:
    """With a `>` for each ancestor."""
    ancestors = ">" * process.depth + " " * bool(process.depth)
    return f"{ancestors}{process.name} {process.pid} {process.state} {shorten(process.call, 160)}".rstrip()


def compose(tree: list[str], processes: int, log_lines: list[str]) -> str:
    logs = _as_many_as_fit([_LOG + line for line in reversed(log_lines)], _ROOM_FOR_LOGS if tree else _ROOM)[::-1]
    room = _ROOM - sum(size(entry + _SEPARATOR) for entry in logs) - len(f"{_SEPARATOR}and {processes} more")
    entries = _as_many_as_fit([entry.replace(_SEPARATOR, " ").replace(_LOG, "log ") for entry in tree], room)
    if entries and processes > len(entries):
        entries.append(f"and {processes - len(entries)} more")
    return _SEPARATOR.join(entries + logs)


def _as_many_as_fit(entries: list[str], room: int) -> list[str]:
    kept: list[str] = []
    for entry in entries:
        entry = clean(entry) if kept else fit(entry, room - len(_SEPARATOR))
        room -= size(entry + _SEPARATOR)
        if room < 0:
            break
        kept.append(entry)
    return kept


def split(evidence: str) -> tuple[list[str], list[str]]:
    """The process entries and the log lines."""
    tree, *logs = (_SEPARATOR + evidence).split(_SEPARATOR + _LOG)
    return tree.split(_SEPARATOR)[1:] if evidence else [], logs


def indent(tree: list[str]) -> list[str]:
    return ["  " * (len(entry) - len(entry.lstrip(">"))) + entry.lstrip(">").lstrip() for entry in tree]


def as_lines(evidence: str) -> list[str]:
    tree, logs = split(evidence)
    return indent(tree) + [_LOG + line for line in logs]
