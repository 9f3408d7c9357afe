"""Settings that are sound, and that HTCondor silently passes over for where they stand."""

from __future__ import annotations

from ...text import listing
from .. import bindings
from ..submit_file import Description
from ..submit_parser import settings_and_queues
from .review import Remark

_FIRST_WITH_COMMANDS_IN_DAGS = [24, 2]


def after_the_last_queue(lines: list[str]) -> list[Remark]:
    settings, queues = settings_and_queues(lines)
    return [
        Remark(f"line {number}: {name} stands after the last queue statement, in line {queues[-1]}, so no job gets it")
        for number, name in settings
        if queues and number > queues[-1]
    ]


def after_a_queue(lines: list[str], descriptions: list[Description]) -> list[Remark]:
    """Returns a remark for the first jobs if they have no setting at all, though later ones do."""
    settings, _ = settings_and_queues(lines)
    last = max(each.queue.line for each in descriptions)
    for queue in (each.queue.line for each in descriptions if not each.ad.names("Watchdog")):
        for number, name in (each for each in settings if queue < each[0] < last):
            return [Remark(f"line {number}: {name} comes too late for the jobs of line {queue}, which are not watched")]
    return []


def ignored_in_a_dag(description: Description) -> list[Remark]:
    if not description.plain or bindings.condor_version() >= _FIRST_WITH_COMMANDS_IN_DAGS:
        return []
    corrections = tuple(f"+{name} = {description.ad.text(name)}" for name in description.plain)
    return [
        Remark(f"in a DAG's node this HTCondor ignores {listing(description.plain)} without a +. Write:", corrections)
    ]
