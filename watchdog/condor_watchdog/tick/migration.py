"""Brings what an earlier release stored into today's format, since running jobs outlive an upgrade."""

from __future__ import annotations

from typing import Any

from ..rules import RULES

_RULES_IN_FORMAT_1 = {
    "file_clock": "file", "cpu_window": "cpu", "errors": "error", "calls": "syscall", "life": "stall",
    "steps": "progress", "last_words": "done", "spin": "loop",
}  # fmt: skip


def _from_format_1(state: dict[str, Any]) -> None:
    """Format 2 keeps by name what format 1 had in a field for each probe and rule."""
    execution, disk = state["execution"], state.pop("disk")
    execution["rules"] = {_RULES_IN_FORMAT_1[key]: memory for key, memory in execution["rules"].items()}
    if verdict := execution["verdict"]:
        verdict["code"] = RULES[verdict["rule"]].code
    execution["probes"] = {
        "presence": {"started": execution.pop("started")},
        "processes": {"sample": execution.pop("sample"), "lost_children": execution.pop("lost_children")},
        "wakes": {"counts": execution.pop("wakes")},
    }
    state["route"] = "hook"
    state["probes"] = {
        "watched_files": {"digests": disk["digests"].pop("watched", None), "newest_mtime": disk["newest_mtime"]},
        "file_changes": {"digests": disk["digests"]},
        "logs": {**disk["logs"], "run_started": state.pop("first_started")},
    }


def _from_format_2(state: dict[str, Any]) -> None:
    """A job that release 1.2 had begun to end keeps its verdict, and is left alone."""
    state["execution"].pop("is_ending", None)
    state["execution"].pop("has_post_mortem", None)


def _from_format_3(state: dict[str, Any]) -> None:
    """Format 4 has one kind of clock for life and work. Its averages start with the next interval."""
    execution = state["execution"]
    execution["journal"] = {"wakes": execution["probes"].pop("wakes", {}).get("counts", {})}
    for name in {"stall", "idle"} & execution["rules"].keys():
        old = execution["rules"][name]
        period = {**old.get("slow", {}).get("period", {}), "repeats_in": old.get("repeats_in", "")}
        execution["rules"][name] = {**old["quiet"], "just_restarted": old.get("just_worked", False), "period": period}


MIGRATIONS = (_from_format_1, _from_format_2, _from_format_3)
