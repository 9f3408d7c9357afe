"""Brings what an earlier release stored into today's format, since running jobs outlive an upgrade."""

from __future__ import annotations

from typing import Any

from ..rules import RULES


def from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had a field for each probe's and rule's memory. Format 2 keeps them by their owners' names."""
    try:
        execution, disk = state["execution"], state.pop("disk")
        names = {rule.key_in_format_1: rule.name for rule in RULES.values()}
        execution["rules"] = {names[key]: memory for key, memory in execution["rules"].items()}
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
