"""Several stuck jobs as `why` shows them: those that hang alike are one event, with one command to release them."""

from __future__ import annotations

import re
import shlex

from ...condor.job import RESULT_PREFIX
from ...text import listing
from .advice import cure
from .jobs import QueuedJob
from .screen import Line

_MOST_IDS = 30
_PLAIN = re.compile(r"[\w .,:/@+=~#%<>()\[\]-]*")  # text from a job that means nothing inside a ClassAd string
_ALIKE = ("Cause", "WaitsFor", "Where")


def group(stuck: list[QueuedJob]) -> list[list[QueuedJob]]:
    """Returns the groups, those with held jobs first, and then the largest."""
    groups: dict[tuple[object, ...], list[QueuedJob]] = {}
    for job in stuck:
        groups.setdefault((job.cause, job.results["WaitsFor"], job.results["Where"]), []).append(job)
    return sorted(groups.values(), key=lambda jobs: (not any(job.held_by_watchdog for job in jobs), -len(jobs)))


def lines_of_groups(groups: list[list[QueuedJob]], asked: str, schedd: list[str], notes: dict[str, str]) -> list[Line]:
    """`asked` is the constraint that found the jobs, and `schedd` the words that reach it. `notes` are by job."""
    lines, count = [], len(groups)
    for index, jobs in enumerate(groups):
        job, names = jobs[0], listing([each.name for each in jobs])
        waits = f", waiting for {job.results['WaitsFor']}" if job.results["WaitsFor"] else ""
        where = f", at {job.results['Where']}" if job.results["Where"] else ""
        heading = f"{len(jobs):,} job{'s' * (len(jobs) > 1)} ({names}): {job.cause}{waits}{where}"
        lines += [Line(rank=index), Line(heading, rank=index)]
        lines += [Line(step, "  - ", count + index) for step in cure(jobs)[:1]]
        if held := [each for each in jobs if each.held_by_watchdog]:
            command = shlex.join(["condor_release", *schedd, *_naming(held, asked)])
            lines.append(Line(command, "  - Then: ", index, wraps=False))
        told = [notes[each.name] for each in jobs if each.name in notes]
        lines += [Line(note, "  ", 2 * count + (3 * count if at else 0) + at) for at, note in enumerate(told)]
        lines.append(Line(job.reason, f"  {job.name}: ", 3 * count + index))
    return lines


def _naming(held: list[QueuedJob], asked: str) -> list[str]:
    values = {RESULT_PREFIX + name: held[0].record.get(RESULT_PREFIX + name) for name in _ALIKE}
    is_plain = all(value is None or (isinstance(value, str) and _PLAIN.fullmatch(value)) for value in values.values())
    has_our_code = all(job.record.get("HoldReasonSubCode") == job.results["Code"] for job in held)
    if len(held) <= _MOST_IDS or not (is_plain and has_our_code and held[0].results["Cause"]):
        return [job.name for job in held]
    terms = [f"{name} =?= " + ("undefined" if value is None else f'"{value}"') for name, value in values.items()]
    return ["-constraint", " && ".join([f"({asked})", f"HoldReasonSubCode == {RESULT_PREFIX}Code", *terms])]
