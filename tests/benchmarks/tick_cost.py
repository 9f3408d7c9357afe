"""`make bench`: the CPU of a whole tick against a baseline, measured in turn, as a Markdown table."""

import itertools
import os
import random
import statistics
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support import PROJECT
from tests.support.jobs import Job, Raw, many_threads

from .measuring import cost, find_prmon, in_turn, prmon_cost, python_cost, tick_cost
from .spin_cost import look_at_ranks

PATTERN = "(FATAL|Segmentation fault|[Oo]ut of memory)"
SETTINGS = {"StallTimeout": "1h", "Files": "out.dat", "FileTimeout": "1h", "ErrorPattern": PATTERN}
REAL_AD = (PROJECT / "tests/data/ads/23.9-running.ad").read_text()
MOST_MEGABYTES = 60
PROCESSES = "for i in $(seq {}); do sleep 3600 & done; echo all there; wait"


@contextmanager
def watched(command=None, **settings):
    """After its first ticks, with a real ad and a starter that takes chirp."""
    with tempfile.TemporaryDirectory() as folder:
        job = Job(Path(folder))
        try:
            job.ad = {
                **{name: Raw(text) for name, text in (line.split(" = ", 1) for line in REAL_AD.splitlines())},
                **job.ad,
            }
            job.append("", "out.dat")
            job.start(command).wait_for_output("all there", 300) if command else job.start_idle()
            watcher = job.watch(chirp=True, **{**SETTINGS, **settings})
            watcher.first_peak = max(tick_cost(watcher)[1] for _ in range(3))
            yield watcher
        finally:
            job.close()


def log_text(megabytes):
    chance = random.Random(1)
    line = "2026-03-0{} 12:{:02}:07 INFO step {} of the solver: residual {:.6e}, error estimate {:.4f}\n"
    lines = (
        line.format(chance.randint(1, 9), step % 60, step, chance.random(), chance.random()) for step in range(13000)
    )
    block = "".join(lines).encode()[: (1 << 20) - 1] + b"\n"
    return (block for _ in range(megabytes))


def unwatched():
    with watched() as watcher:
        watcher.ad = {}
        return in_turn(lambda: tick_cost(watcher), lambda: python_cost("pass"), 61)


def one_process():
    with watched() as watcher:
        return in_turn(lambda: tick_cost(watcher), lambda: python_cost("import classad2"), 121)


def crowded_machine():
    def median_tick():
        tick_cost(watcher)  # this one sees the crowd arrive or leave
        # Seconds pass between the two sides, in which a shared machine's speed drifts. Bare Python shows by how much.
        _, _, ratio, peak = in_turn(lambda: tick_cost(watcher), lambda: python_cost("pass"), 15)
        return ratio * usual_python, peak

    def crowded():
        with watched(PROCESSES.format(2000)):
            return median_tick()

    usual_python = statistics.median(python_cost("pass")[0] for _ in range(15))
    with watched() as watcher:
        return in_turn(crowded, median_tick, 7)


def against_prmon(command):
    if not (prmon := find_prmon()):
        return None
    with watched(command) as watcher:
        return in_turn(lambda: tick_cost(watcher), lambda: prmon_cost(prmon, watcher.job.pid), 11)


def ten_times(command_for):
    with watched(command_for(10_000)) as large, watched(command_for(1000)) as small:
        *figures, peak = in_turn(lambda: tick_cost(large), lambda: tick_cost(small), 7)
        return (*figures, max(peak, large.first_peak))


def log_already_read():
    with watched() as full, watched() as empty:
        for block in log_text(1024):
            full.job.append(block)
        while max(each["offset"] for each in full.state()["probes"]["logs"]["cursors"]) < 1 << 30:
            full.tick()
        full.tick()
        return in_turn(lambda: tick_cost(full), lambda: tick_cost(empty), 41)


def new_log(pattern):
    with watched(ErrorPattern=pattern) as watcher:
        state, log = watcher.state_folder / "state.json", watcher.job.stdout
        unread = state.read_bytes()
        for block in log_text(256):
            watcher.job.append(block)

        def read_all():
            state.write_bytes(unread)
            return tick_cost(watcher)

        return in_turn(read_all, lambda: cost(["grep", "-E", pattern, log], environment={"LC_ALL": "C"}), 7)


def one_timeout(megabytes):
    """The job computes, and prints a line or those megabytes between two ticks."""
    with watched("echo all there; exec sha256sum /dev/zero") as watcher:
        one, stall = (watcher.job.watch(chirp=True, **{name: "1h"}) for name in ("Timeout", "StallTimeout"))
        steps = itertools.count()

        def tick(each):
            for block in log_text(megabytes):
                watcher.job.append(block)
            watcher.job.append(f"step {next(steps)}\n")
            return tick_cost(each)

        return in_turn(lambda: tick(one), lambda: tick(stall), 31)


CASES = [
    ("unwatched job", "`python -I -c pass`", 1.2, unwatched),
    ("one process", '`python -I -c "import classad2"`', 2.6, one_process),
    ("the same, with 2,000 unrelated processes", "itself on a quiet machine", 1.15, crowded_machine),
    ("1,000 processes", "one prmon sample", 0.9, lambda: against_prmon(PROCESSES.format(999))),
    ("10,000 processes", "itself at 1,000", 10, lambda: ten_times(lambda count: PROCESSES.format(count - 1))),
    ("10,000 threads", "itself at 1,000", 10, lambda: ten_times(many_threads)),
    ("1 GB of log already read", "itself with an empty log", 1.1, log_already_read),
    ("256 MB of new log", "`grep -E`", 5, lambda: new_log(PATTERN)),
    ("`WatchdogTimeout` on a working job", "the stall timeout alone", 1.2, lambda: one_timeout(0)),
    ("the same, while it logs 10 MB a tick", "the stall timeout alone", 1.2, lambda: one_timeout(10)),
    ("a look at 64 MPI ranks, in wall time", "3 s", 1.0, look_at_ranks),
]


def main(words):
    print(f"Python {sys.version.split()[0]}, {os.cpu_count()} cores. Pattern: {PATTERN}\n")
    print("| Case | Against | Ours, ms | Baseline, ms | Ratio | Limit | Peak MB |\n|" + "---|" * 7)
    missed = False
    for case, against, limit, run in CASES:
        if not all(word in case for word in words):
            continue
        if (figures := run()) is None:
            print(f"| {case} | {against} | not measured: prmon needs micromamba |")
            continue
        ours, theirs, ratio, peak = figures
        missed |= ratio > limit or peak > MOST_MEGABYTES
        print(
            f"| {case} | {against} | {ours:.0f} | {theirs:.0f} | **{ratio:.2f}** | {limit} | {peak:.0f} |", flush=True
        )
    return "A limit was missed." if missed else 0


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1:]))
