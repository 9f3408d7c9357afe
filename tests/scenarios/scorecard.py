"""`make scorecard`: every row against our rules and the baselines, as a Markdown table."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .all_rows import HEALTHY, STUCK
from .baselines import NAMES, Baselines
from .runner import AT_ONCE, run_case

COLUMNS = ("Ours: own setting", "Ours: `stall` alone", *NAMES)
WORST_FIRST = ("missed", "called stuck", "unknown", "caught", "ok")


def score(row, folder):
    """For each column, the worst of its words on the row's programs."""
    is_stuck, columns = row in STUCK, [[] for _ in COLUMNS]
    for case in row.cases:
        baselines = Baselines()
        outcome = run_case(case, is_stuck, Path(tempfile.mkdtemp(dir=folder)), folder, baselines)
        for key in case.settings:
            columns[0].append(_word(is_stuck, key in outcome.verdicts, outcome.stays_unknown(key)))
        columns[1].append(_word(is_stuck, "stall alone" in outcome.verdicts, outcome.stays_unknown("stall alone")))
        for column, name in zip(columns[2:], NAMES):
            column.append(_word(is_stuck, name in baselines.fired))
    return [min(words, key=WORST_FIRST.index) for words in columns]


def _word(is_stuck, fired, unknown=False):
    if is_stuck:
        return "caught" if fired else "missed"
    return "called stuck" if fired else "unknown" if unknown else "ok"


def print_table(title, rows, scores, *totals):
    print(f"| {title} | {' | '.join(COLUMNS)} |\n|{'---|' * (len(COLUMNS) + 1)}")
    for row, words in zip(rows, scores):
        print(f"| {row.kind} | {' | '.join(words)} |")
    for total in totals:
        counts = " | ".join(f"**{column.count(total)}**" for column in zip(*scores))
        print(f"| **{total.capitalize()}, of {len(rows)}** | {counts} |")
    print()


def is_right(row, word):
    return word in ("caught", "ok") or (word == "unknown" and any(case.unknown for case in row.cases))


def main():
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(AT_ONCE) as executor:
        scores = list(executor.map(lambda row: score(row, Path(folder)), STUCK + HEALTHY))
    print_table("Stuck kind", STUCK, scores[: len(STUCK)], "caught")
    print_table("Healthy kind", HEALTHY, scores[len(STUCK) :], "called stuck", "unknown")
    return 0 if all(is_right(row, words[0]) for row, words in zip(STUCK + HEALTHY, scores)) else 1


if __name__ == "__main__":
    raise SystemExit(main())
