"""Brings what an earlier release stored into today's format, since running jobs outlive an upgrade."""

from __future__ import annotations

from typing import Any

from ..rules import RULES

_RULES_IN_FORMAT_1 = {
    "file_clock": "file", "cpu_window": "cpu", "errors": "error", "calls": "syscall", "life": "stall",
    "steps": "progress", "last_words": "done", "spin": "loop",
}  # fmt: skip


def from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Returns the state in format 2, which keeps by name what format 1 had in a field for each probe and rule."""
    try:
        execution, disk = state["execution"], state.pop("disk")
        execution["rules"] = {_RULES_IN_FORMAT_1[key]: memory for key, memory in execution["rules"].items()}
        if verdict := execution["verdict"]:
            verdict["code"] = RULES[verdict["rule"]].code
        execution["probes"] = {
            "presence": {"started": execution.pop("started")},
            "processes": {"sample": execution.pop("sample"), "lost_children": execution.pop("lost_children")},
            "wakes": {"counts": execution.pop("wakes")},
        }
        state["probes"] = {
            "watched_files": {"digests": disk["digests"].pop("watched", None), "newest_mtime": disk["newest_mtime"]},
            "file_changes": {"digests": disk["digests"]},
            "logs": {**disk["logs"], "run_started": state.pop("first_started")},
        }
    except (KeyError, TypeError, AttributeError):
        raise ValueError("it is no state of format 1") from None
    return {**state, "format": 2, "route": "hook"}


def from_format_2(state: dict[str, Any]) -> dict[str, Any]:
    """Returns the state in format 3. A job that release 1.2 had begun to end keeps its verdict, and is left alone."""
    if isinstance(execution := state.get("execution"), dict):
        execution.pop("is_ending", None)
        execution.pop("has_post_mortem", None)
    return {**state, "format": 3}
