"""`make replay`: what the rules make of every recording, against the golden file. `--renew` writes that anew.

Given a file of `run --record`, it prints the journal of that instead.
"""

import difflib
import json
import sys
from itertools import groupby
from pathlib import Path

from . import recordings
from .engine import MissingLook, replay

GOLDEN = recordings.FOLDER.with_name("recordings.golden")


def describe(ticks):
    """Each tick's state or deciding rules, with `!` while a verdict is due, and how many ticks in a row had that."""
    try:
        replayed = list(replay(ticks))
    except MissingLook as why:
        return f"MISSING: {why}"
    states = [(tick.results["State"], tick.firing, bool(tick.results["DueAt"])) for tick in replayed]
    words = ["+".join(firing) if state == "stuck" else state + "!" * is_due for state, firing, is_due in states]
    return ", ".join(f"{len(list(same))} {word}" for word, same in groupby(words))


def judge_all():
    return [
        f"{name} [{watcher}]: {describe(ticks)}\n"
        for name in recordings.names()
        for watcher, ticks in recordings.load(name).items()
    ]


def differences(lines):
    return "".join(difflib.unified_diff(GOLDEN.read_text().splitlines(True), lines, "golden", "now", n=0))


def show(path):
    try:
        for tick in replay([json.loads(line) for line in Path(path).read_text().splitlines()]):
            signs = tick.runner.state.execution.journal.lines[-1].partition(" ")[2]
            print(f"{tick.seconds:7.1f} {'+'.join(tick.firing) or tick.results['State']}  {signs}")
    except MissingLook as why:
        return str(why)
    return 0


def main(arguments):
    if files := [each for each in arguments if each != "--renew"]:
        return show(files[0])
    lines = judge_all()
    if missing := [line for line in lines if "MISSING" in line]:
        return "".join(missing) + "Record these again: make scorecard RECORD=1 ROWS=..."
    if "--renew" in arguments:
        GOLDEN.write_text("".join(lines))
    if changes := differences(lines):
        return changes + "If that is as meant: make replay RENEW=1"
    print(f"{len(lines)} recordings are judged as the golden file has it.")
    return 0


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1:]))
