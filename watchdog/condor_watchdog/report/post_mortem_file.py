"""The post-mortem's name and first line, which the tick that writes it and the commands that show it share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .. import limits

if TYPE_CHECKING:
    from ..storage.folder import StateFolder

_SAVED = "post-mortem.txt"


def file_name(cluster: int, proc: int) -> str:
    return f"watchdog.{cluster}.{proc}.txt"


def first_line(cluster: int, proc: int, start_date: int) -> str:
    return f"Post-mortem of job {cluster}.{proc}, run {start_date}"


def is_of_run(text: str, cluster: int, proc: int, start_date: int) -> bool:
    """`start_date` is the run's JobCurrentStartDate."""
    return text.partition("\n")[0] == first_line(cluster, proc, start_date)


def save(folder: StateFolder, text: str) -> None:
    folder.write(_SAVED, text.encode())


def saved(folder: StateFolder) -> str:
    """That of the latest verdict, or nothing."""
    try:
        return (folder.read(_SAVED, limits.POST_MORTEM_BYTES) or b"").decode(errors="replace")
    except (OSError, ValueError):
        return ""
