"""`make scorecard`: every row against our rules and the baselines, as Markdown tables. Words pick some rows.

With `--record` it also renews their recordings. With `--long-ticks` it runs the paced rows at the hook's interval.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path

from tests.replay import recordings

from .all_rows import HEALTHY, STUCK
from .baselines import NAMES, Baselines
from .pace import AS_THE_HOOK, REAL, SHORT, is_busy
from .runner import ALONE, faults_of_stuck, run_case

COLUMNS = ("Own setting", "`WatchdogTimeout`", "`stall` alone", *NAMES)
WORST_FIRST = ("no result", "missed", "wrong reason", "called stuck", "warned", "unknown", "caught", "ok")
BUSY_AT_ONCE = 3  # each has three watchers or more
QUIET_AT_ONCE = 105  # each has three watchers or more, and two cores must keep up with their watches on the sockets
START_SECONDS = 3.5  # between two quiet cases, or their ticks would all come at once


def run(case, is_stuck, folder, pace, records):
    baselines, own_folder = Baselines(pace.timeout), Path(tempfile.mkdtemp(dir=folder))
    outcome = run_case(case, is_stuck, own_folder, folder, baselines, pace)
    if records:
        recordings.save(case, outcome.recordings, {own_folder: "/job", folder: "/build"})
    return outcome, baselines


def score(row, runs):
    """For each column, the worst of its words on the row's programs."""
    is_stuck, columns = row in STUCK, [[] for _ in COLUMNS]
    for case in row.cases:
        if error := runs[id(case)].exception():
            print(f"{case.command}: {error!r}", file=sys.stderr)
            return ["no result"] * len(COLUMNS)
        outcome, baselines = runs[id(case)].result()
        for column, keys in zip(columns, [case.settings, *([key] for key in ALONE)]):
            warned = set() if is_busy(case) else outcome.warned  # half of a busy one's timeout is two ticks
            column += [
                _word(is_stuck, key in outcome.verdicts, outcome.stays_unknown(key), key in warned) for key in keys
            ]
        for column, name in zip(columns[1 + len(ALONE) :], NAMES):
            column.append(_word(is_stuck, name in baselines.fired))
        if is_stuck and faults_of_stuck(case, outcome):
            columns[0].append("wrong reason")
        if not all(is_right(row, word) for word in columns[0]):
            print(f"{case.command}: {outcome.verdicts or outcome.last}", file=sys.stderr)
    return [min(words, key=WORST_FIRST.index) for words in columns]


def _word(is_stuck, fired, unknown=False, warned=False):
    if is_stuck:
        return "caught" if fired else "missed"
    return "called stuck" if fired else "warned" if warned else "unknown" if unknown else "ok"


def is_right(row, word):
    return word in ("caught", "ok") or (word == "unknown" and any(case.unknown for case in row.cases))


def print_table(title, scores, *totals, has_rows=True):
    print(f"| {title} | {' | '.join(COLUMNS)} |\n|{'---|' * (len(COLUMNS) + 1)}")
    for row, words in scores.items() if has_rows else ():
        print(f"| {row.kind} | {' | '.join(words)} |")
    for total in totals:
        counts = " | ".join(f"**{column.count(total)}**" for column in zip(*scores.values()))
        print(f"| **{total.capitalize()}, of {len(scores)}** | {counts} |")
    print()


def main(arguments):
    records, words = "--record" in arguments, [word for word in arguments if not word.startswith("--")]
    pace = AS_THE_HOOK if "--long-ticks" in arguments else REAL
    rows = [row for row in STUCK + HEALTHY if not words or any(word in row.kind for word in words)]
    rows = [row for row in rows if pace is REAL or all(case.is_paced for case in row.cases)]
    cases = [(case, row in STUCK) for row in rows for case in row.cases]
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadPoolExecutor(QUIET_AT_ONCE) as quiet,
        ThreadPoolExecutor(BUSY_AT_ONCE) as busy,
    ):
        runs = {}
        for case, is_stuck in (each for each in cases if not is_busy(each[0])):
            runs[id(case)] = quiet.submit(run, case, is_stuck, Path(folder), pace, records and pace is REAL)
            time.sleep(START_SECONDS)
        wait(runs.values())
        for case, is_stuck in (each for each in cases if is_busy(each[0])):
            runs[id(case)] = busy.submit(run, case, is_stuck, Path(folder), SHORT, records)
        scores = {row: score(row, runs) for row in rows}
    for heading, third_party in (
        ("Third-party programs", [True]),
        ("Our own programs", [False]),
        ("Totals", [True, False]),
    ):
        print(f"## {heading}\n")
        chosen = {row: each for row, each in scores.items() if row.third_party in third_party}
        table = partial(print_table, has_rows=len(third_party) == 1)
        table("Stuck kind", {row: chosen[row] for row in chosen if row in STUCK}, "caught")
        table(
            "Healthy kind", {row: chosen[row] for row in chosen if row in HEALTHY}, "called stuck", "warned", "unknown"
        )
    return 0 if all(is_right(row, each[0]) for row, each in scores.items()) else 1


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1:]))
