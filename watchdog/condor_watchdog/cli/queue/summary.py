"""`condor_watchdog summary`: what the watchdog has found, for an admin who must decide whether it may hold jobs."""

from __future__ import annotations

import argparse
import json
import math
import time
from collections import Counter
from typing import NamedTuple

from ...text import clean, duration, shorten
from ..terminal import show, show_item, width
from . import tally
from .records import RecordReader
from .schedd import History, Schedd, all_of, ask_each, cut_in_words
from .tally import ATTRIBUTES, STATE, Tally

_COMMONEST = 4
_COMMONEST_IN_JSON = 20
_PROBLEMS = 3
_BAR = 30
_DAY = 86400


class _Coverage(NamedTuple):
    """How much of the period one schedd's history has given."""

    oldest: float
    cut_at: int


def main(arguments: argparse.Namespace) -> int:
    counts = Tally(time.time())
    start, constraint = counts.now - arguments.since, all_of(arguments.constraint)
    coverage, unanswered = ask_each(arguments, lambda schedd: _add_jobs(schedd, start, constraint, counts))
    oldest = min((each.oldest for each in coverage.values() if each.oldest), default=0)
    cut_at = max((each.cut_at for each in coverage.values()), default=0)
    if arguments.prometheus:
        from .prometheus import format_metrics

        print(end=format_metrics(counts, len(unanswered), bool(cut_at)))
    elif arguments.json:
        period = {"since": int(start), "oldest_record": int(oldest) or None, "history_cut_short": bool(cut_at)}
        print(json.dumps(period | as_json(counts) | {"unanswered_schedds": unanswered}, indent=2))
    else:
        reach = f", which has nothing before {_date(oldest)}" if oldest > start + _DAY else ""
        show_item("", f"The queue, and the last {duration(arguments.since)} of the history{reach}.")
        if cut_at:
            cure = "Run this on the access point itself, without -name or -global"
            show_item("Cut short: ", f"{cut_in_words(cut_at)}. {cure}.", "yellow")
        show_tally(counts)
    return 0


def _add_jobs(schedd: Schedd, start: float, constraint: str, counts: Tally) -> _Coverage:
    reader, history = RecordReader(ATTRIBUTES), History(schedd)
    in_queue = set()  # a job may leave it between the two questions
    wanted = f"({STATE} =!= undefined || Watchdog =!= undefined) && {constraint}"
    for record in map(reader.from_ad, schedd.queue(wanted, ATTRIBUTES)):
        in_queue.add((record.get("ClusterId"), record.get("ProcId")))
        counts.add(record)
    for record in history.since(start, constraint, reader):
        if (record.get("ClusterId"), record.get("ProcId")) not in in_queue:
            counts.add(record)
    return _Coverage(history.oldest, history.cut_at(start))


def as_json(counts: Tally) -> dict[str, object]:
    commonest = ("causes", "places", "waits_for", "owners", "machines", "problems")
    would_hold, outliers = tally.would_hold(counts.quiet_spells), counts.outliers()
    return {
        "watched": counts.watched,
        "stuck": counts.stuck,
        "recovered": counts.recovered,
        "exited_well": counts.exited_well,
        "core_hours_stuck": round(counts.core_hours, 6),
        "gpu_hours_stuck": round(counts.gpu_hours, 6),
        **{name: dict(getattr(counts, name).most_common(_COMMONEST_IN_JSON)) for name in commonest},
        "machines_by_rate": {
            name: {"hangs": counts.machines[name], "watched": counts.ran_on[name], "stands_out": name in outliers}
            for name in counts.machines_by_rate()
        },
        "opted_out": counts.opted_out,
        "ended_well": sum(counts.quiet_spells.values()),
        "timeouts": [{"timeout": seconds, "would_hold": jobs} for seconds, jobs in would_hold.items()],
        "suggested_timeout": tally.suggest_timeout(counts.quiet_spells),
    }


def show_tally(counts: Tally) -> None:
    _line("Watched", _jobs(counts.watched) + (f"; {counts.opted_out:,} opted out" if counts.opted_out else ""))
    if not counts.watched:
        return
    wrong = counts.recovered + counts.exited_well
    stood = f" stood for {_hours(counts.core_hours)} core-hours and {_hours(counts.gpu_hours)} GPU-hours"
    which = f", of which the {counts.stuck - wrong:,} that did not go on" if wrong else ", which"
    _line("Found stuck", _jobs(counts.stuck) + (which + stood if counts.stuck > wrong else ""))
    if counts.stuck:
        kinds = f"{counts.recovered:,} recovered, {counts.exited_well:,} more exited well"
        _line("False holds", f"{wrong:,} would have been held wrongly: {kinds}")
    for label in ("Causes", "Waits for", "Places", "Owners", "Machines"):
        commonest = getattr(counts, label.lower().replace(" ", "_")).most_common(_COMMONEST)
        if commonest:
            _line(label, _one_line(", ".join(f"{shorten(clean(name), 50)} {count:,}" for name, count in commonest)))
    for index, name in enumerate(counts.outliers()[:_PROBLEMS]):
        rate = f"{counts.hung_on[name]:,} of its {_jobs(counts.ran_on[name])} hung, far more than elsewhere"
        _line("" if index else "Check", f"{shorten(clean(name), 64)}: {rate}")
    for index, (problem, count) in enumerate(counts.problems.most_common(_PROBLEMS)):
        _line("" if index else "Problems", _one_line(f"{_jobs(count)}: {clean(problem)}"))
    show()
    _show_timeouts(counts.quiet_spells)


def _show_timeouts(spells: Counter[int]) -> None:
    jobs, suggested = sum(spells.values()), tally.suggest_timeout(spells)
    would_hold = tally.would_hold(spells)
    if jobs:
        show(f"Of {_jobs(jobs)} that ended well, each timeout would have held at least:", "bold")
        most = max(1, *would_hold.values())
        for seconds, count in would_hold.items():
            bar = "#" * math.ceil(_BAR * count / most)
            show(f"{duration(seconds):>6} {count:>8,} {count / jobs:>7.2%}  {bar}".rstrip())
    if suggested is None:
        show(f"Too few jobs to suggest a timeout: it takes {tally.FEWEST_JOBS} that were timed and ended well.")
    else:
        show(f"Suggested, with a margin: WatchdogTimeout = {duration(suggested)}", "bold")


def _line(label: str, text: str) -> None:
    show_item((f"{label}:" if label else "").ljust(13), text, "bold")


def _one_line(text: str) -> str:
    return shorten(text, max(20, (width() or 1000) - 13))


def _jobs(count: int) -> str:
    return f"{count:,} job{'' if count == 1 else 's'}"


def _hours(hours: float) -> str:
    return f"{hours:,.0f}" if hours >= 10 else f"{hours:.2g}"


def _date(epoch: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(epoch))
