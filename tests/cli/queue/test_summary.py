from collections import Counter

import pytest

from condor_watchdog.cli.queue.prometheus import format_metrics
from condor_watchdog.cli.queue.summary import as_json, show_tally
from condor_watchdog.cli.queue.tally import Tally, suggest_timeout
from tests.support.job_records import LOCK, START, healthy, held, of_release_1, record, stuck

RELEASED = {"LastHoldReason": LOCK, "LastHoldReasonCode": 26, "LastHoldReasonSubCode": 7005}


def count(*records):
    tally = Tally(now=START + 7800)
    for each in records:
        tally.add(each)
    return tally


@pytest.mark.parametrize(
    ("ad", "expected"),  # watched, stuck, recovered, exited well, core-hours, timed and ended well
    [
        (record({}), (0, 0, 0, 0, 0, 0)),
        (record(healthy()), (1, 0, 0, 0, 0, 1)),
        (record(healthy(), ExitCode=1), (1, 0, 0, 0, 0, 0)),
        (record(healthy(Episodes=2, Recoveries=2, StuckSince=START + 9)), (1, 1, 1, 0, 0, 1)),
        (record(healthy(Episodes=1, StuckSince=START + 9)), (1, 1, 0, 1, 0, 1)),
        (record(stuck()), (1, 1, 0, 1, 0, 1)),
        (held(stuck(Episodes=2, Recoveries=1)), (1, 1, 1, 0, 0, 0)),
        (record(stuck(), JobStatus=2, RequestCpus=4), (1, 1, 0, 0, 8, 0)),
        (held(stuck(), RequestCpus=1, CpusProvisioned=2, MinHosts=3), (1, 1, 0, 0, 6, 0)),
        (record(stuck(), JobStatus=3, EnteredCurrentStatus=START + 999_999), (1, 1, 0, 0, 1, 0)),  # held for days
        (record(healthy(), **RELEASED), (1, 1, 0, 0, 0, 1)),  # a retry has cured it
        (record(stuck(START - 9000), **RELEASED), (1, 1, 0, 0, 31 / 60, 0)),  # and was too short for a tick
        (record(of_release_1(healthy())), (1, 0, 0, 0, 0, 0)),
        (held(of_release_1(stuck())), (1, 1, 0, 0, 31 / 60, 0)),
        (held(stuck(StuckSince="soon", Episodes=[1], Reason=3, Recoveries=-1)), (1, 1, 0, 0, 0, 0)),
    ],
)
def test_each_kind_of_job_is_counted(ad, expected):
    found = as_json(count(ad))
    keys = ("watched", "stuck", "recovered", "exited_well", "core_hours_stuck", "ended_well")
    assert [found[key] for key in keys] == pytest.approx(expected, abs=1e-5)


def test_the_commonest_and_gpu_hours():
    problems = [record(healthy(Problem=f"process {pid} is not running")) for pid in (7, 8)]
    found = as_json(count(held(stuck(), RequestGPUs=2), held(stuck(Reason="odd"), Owner="bo"), *problems))
    assert (found["causes"], found["owners"]) == ({"lock": 1, "other (stall)": 1}, {"ada": 1, "bo": 1})
    assert (found["machines"], found["problems"]) == ({"ep1": 2}, {"process N is not running": 2})
    assert found["gpu_hours_stuck"] == 2


@pytest.mark.parametrize(
    ("spells", "timeout"),
    [
        ({0: 19}, None),
        ({0: 20}, 600),
        ({0: 19, 60: 1}, 1800),  # at default intervals that may have been a wait of 11 minutes
        ({0: 500, 1900: 1}, 7200),
        ({0: 5000, 1700: 50, 500_000: 5}, 3600),
        ({0: 5000, 1700: 50, 100_000: 6}, 3 * 86400),
    ],
)
def test_suggestion_has_a_margin_and_overlooks_one_job_in_a_thousand(spells, timeout):
    assert suggest_timeout(Counter(spells)) == timeout


def test_it_fits_one_screen_and_a_jobs_text_stays_text(capsys):
    quiet = [record(healthy(LongestQuiet=seconds, Problem=f"\x1b[2J{seconds}")) for seconds in range(0, 4000, 100)]
    show_tally(count(*quiet, held(stuck(Where="fit.py:8 in save", WaitsFor="/data"))))
    screen = capsys.readouterr().out
    assert screen.count("\n") <= 23 and "\x1b" not in screen and "WatchdogTimeout = 4h" in screen
    assert ["1h", "4", "10.00%", "####"] in [line.split() for line in screen.splitlines()]


def test_each_hang_counts_on_the_machine_where_it_happened():
    cured = [record(healthy(Hangs="1|bad|dead mount|; 2|bad|dead mount|"), **RELEASED) for _ in range(3)]
    unlucky = record(healthy(Hangs="; ".join(f"{time}|other|lock|a.py:1 in f" for time in range(5))))
    found = as_json(count(*cured, unlucky, *[record(healthy())] * 20, record({}, Watchdog=False)))
    assert (found["machines"], found["causes"], found["opted_out"]) == (
        {"bad": 6, "other": 5},
        {"dead mount": 3, "lock": 1},
        1,
    )
    assert found["machines_by_rate"]["bad"] == {"hangs": 6, "watched": 3, "stands_out": True}
    assert [name for name, each in found["machines_by_rate"].items() if each["stands_out"]] == ["bad"]


def test_the_number_of_series_does_not_grow_with_the_jobs():
    def series(jobs):
        tally = count(*(record(healthy(Hangs=f"1|ep{n}|cause {n}|a.py:{n} in f"), Owner=f"u{n}") for n in range(jobs)))
        return sum(not line.startswith("#") for line in format_metrics(tally, 0, False).splitlines())

    assert series(30) == series(3000) < 100
