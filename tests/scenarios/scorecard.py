"""`make scorecard`: every row against our rules and the baselines, as a Markdown table."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .baselines import NAMES, Baselines
from .rows import HEALTHY, STUCK
from .runner import AT_ONCE, run_case

COLUMNS = ("Ours: own setting", "Ours: `stall` alone", *NAMES)


def score(row, folder):
    """For each column, whether it was right on all of the row's programs."""
    is_stuck, right = row in STUCK, [True] * len(COLUMNS)
    for case in row.cases:
        baselines = Baselines()
        verdicts = run_case(case, is_stuck, Path(tempfile.mkdtemp(dir=folder)), folder, baselines).verdicts
        own = (all if is_stuck else any)(key in verdicts for key in case.settings)
        fired = [own, "stall alone" in verdicts, *(name in baselines.fired for name in NAMES)]
        right = [so_far and fires == is_stuck for so_far, fires in zip(right, fired)]
    return right


def print_table(title, rows, scores, words, total):
    print(f"| {title} | {' | '.join(COLUMNS)} |\n|{'---|' * (len(COLUMNS) + 1)}")
    for row, right in zip(rows, scores):
        print(f"| {row.kind} | {' | '.join(words[each] for each in right)} |")
    counts = (column.count(total == "Caught") for column in zip(*scores))
    print(f"| **{total}, of {len(rows)}** | {' | '.join(f'**{count}**' for count in counts)} |\n")


def main():
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(AT_ONCE) as executor:
        scores = list(executor.map(lambda row: score(row, Path(folder)), STUCK + HEALTHY))
    print_table("Stuck kind", STUCK, scores[: len(STUCK)], ("missed", "caught"), "Caught")
    print_table("Healthy kind", HEALTHY, scores[len(STUCK) :], ("called stuck", "ok"), "Called stuck")
    return 0 if all(right[0] for right in scores) else 1


if __name__ == "__main__":
    raise SystemExit(main())
