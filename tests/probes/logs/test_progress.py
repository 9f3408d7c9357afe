"""What counts as progress from one tick to the next, and when the rule cannot tell."""

import pytest

from condor_watchdog.probes.logs.scanner import LogState, Scanner
from tests.rules.simulation import Simulation

STEPS = {"ProgressPattern": r"step (\d+)", "ProgressTimeout": 0.2}
RANKS = "{0} rank 0: step {1}\n{0} rank 1: step {2}\n"
BARS = "\repoch:  30%|███       | 3/10 [{0}<01:00]\n\r{1}0%|{2:10}| {1}/10 [{0}<00:09]\x1b[A"


def progress_by_tick(pattern, *ticks):
    options, memory, moved = Simulation(ProgressPattern=pattern, ProgressTimeout=1).options, LogState(), []
    for text in ticks:
        scanner = Scanner(options, memory)
        scanner.feed("log", text.encode())
        scanner.finish_log()
        moved.append(scanner.reading.progressed)
    return moved[1:]


@pytest.mark.parametrize(
    ("pattern", "ticks", "moved"),
    [
        (r"step (\d+)", [RANKS.format("09:00:01", 5, 7), RANKS.format("09:05:01", 5, 7)], [False]),
        (
            r"step (\d+)",
            [RANKS.format("2026-01-02 09:00:01,5", 5, 7), RANKS.format("2026-01-03 09:05:01,7", 5, 7)],
            [False],
        ),
        (r"step (\d+)", [RANKS.format("", 5, 7), RANKS.format("", 7, 7), RANKS.format("", 7, 7)], [True, False]),
        (r"rank \d+: step (\d+)", [RANKS.format("", 5, 7)] * 2, [False]),
        (r"step (\d+)", ["job 1 step 5\n", "job 2 step 5\n", "job 3 step 6\n"], [False, True]),
        (r"=(\d+)", ["a=1 b=2\n", "a=1 b=3\n", "a=1 b=3\n"], [True, False]),
        (r"(\d+)/10", [BARS.format("00:01", 4, "█" * 4), BARS.format("05:01", 4, "█" * 4)], [False]),
        (r"(\d+)/10", [BARS.format("00:01", step, "█" * step) for step in (1, 2, 1, 2)], [True] * 3),
        (r"(\d+)%", ["10%\b\b\b11%\b\b\b", "11%\b\b\b", "12%\b\b\b"], [False, True]),
        (
            r"step (\d+)",
            ["".join(RANKS.format("", n, n + 2) for n in range(9999)), RANKS.format("", 9998, 10000)],
            [False],
        ),
    ],
    ids=range(10),
)
def test_each_counter_is_compared_with_its_own_last_value(pattern, ticks, moved):
    assert progress_by_tick(pattern, *ticks) == moved


def test_counters_without_end_leave_the_memory_bounded():
    options, memory = Simulation(**STEPS).options, LogState()
    Scanner(options, memory).feed("log", b"step 1\n")
    Scanner(options, memory).feed("log", "".join(f"job {number} step 1\n" for number in range(5000)).encode())
    assert len(memory.counters) == 2000


@pytest.mark.parametrize(
    ("ad", "problem"), [({"StreamOut": True}, "stdout is streamed"), ({"Out": "/dev/null"}, "/dev/null")]
)
def test_unknown_until_the_first_match_where_some_output_is_hidden(job, ad, problem):
    job.start_idle().ad.update(ad)
    watcher = job.watch(**STEPS)
    assert watcher.states_for(0.6) == {"unknown"} and problem in watcher["Problem"]
    job.append("step 1\n", "_condor_stderr")
    assert watcher.until_state("stuck")["Rule"] == "progress"


def test_error_still_fires_beside_a_streamed_output_which_is_named(job):
    job.start_idle().ad["StreamOut"] = True
    watcher = job.watch(ErrorPattern="FATAL")
    assert watcher.states_for(0) == {"ok"} and "stdout is streamed" in watcher["Problem"]
    job.append("FATAL\n", "_condor_stderr")
    assert watcher.tick()["Rule"] == "error"


def test_unknown_while_a_named_log_is_not_found(job):
    watcher = job.start_idle().watch(LogFiles="app.log", **STEPS)
    assert watcher.states_for(0.6) == {"unknown"} and "app.log" in watcher["Problem"]
    job.append("starting\n", "app.log")
    assert watcher.until_state("stuck")["Problem"] is None
    job.append("step 1\n", "app.log")
    watcher.tick()
    (job.sandbox / "app.log").unlink()
    assert watcher.states_for(0.6) == {"unknown"}


def test_log_that_stays_missing_is_a_problem(job):
    watcher = job.start_idle().watch(LogFiles="_condor_stdout, typo.log", ErrorPattern="FATAL")
    assert watcher.tick()["Problem"] is None
    assert watcher.states_for(0) == {"ok"} and "typo.log" in watcher["Problem"]
