"""When ticks are forked, with real children; and what the sweep reads and writes."""

import json
import os
import signal
import time

import pytest

from condor_watchdog.sweep import journal
from condor_watchdog.sweep import scheduler as ticks
from condor_watchdog.sweep.scheduler import TickOutcome
from condor_watchdog.sweep.startd import Slot, parse_slots
from tests.support.waiting import wait_for


def slot(name):
    return Slot(name, f"ap#{name}#1", 1, 0, {})


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    """A tick notes its slot, and that of the slot `stops` never ends."""

    def work(slot):
        with open(tmp_path / "ticked", "a") as file:
            file.write(f"{slot.name}\n")
        if slot.name == "stops":
            os.kill(os.getpid(), signal.SIGSTOP)
        return TickOutcome.AT_WORK if slot.name == "works" else TickOutcome.TICKED

    (tmp_path / "ticked").touch()
    said = []
    sweep = ticks.Scheduler(work, said.append)
    sweep.said, sweep.ticked = said, lambda: sorted((tmp_path / "ticked").read_text().split())
    sweep.until = lambda condition: wait_for(lambda: sweep.advance() and condition(), "the ticks")
    yield sweep
    sweep.end()
    sweep.until(lambda: not any(turn.child for turn in sweep._scheduled.values()))


def test_ticks_are_spread_and_each_job_keeps_its_place(sweep):
    def places(slots):
        sweep.plan(slots, time.monotonic() + 1000, 60)
        first = min(turn.due for turn in sweep._scheduled.values())
        return {turn.slot.name: round(turn.due - first, 3) for turn in sweep._scheduled.values()}

    slots = [slot(str(number)) for number in range(16)]
    earlier = places(slots)
    moments = sorted(earlier.values())
    assert moments[-1] < 60 and min(later - moment for moment, later in zip(moments, moments[1:])) > 1
    assert places([slot("new"), *slots[::2]]).items() >= {each.name: earlier[each.name] for each in slots[::2]}.items()


def test_a_tick_that_never_ends_gets_no_second_and_delays_no_other(sweep):
    for count in (1, 2, 3):
        sweep.plan([slot("stops"), slot("well")], time.monotonic(), 0)
        sweep.until(lambda: sweep.ticked().count("well") == count and not sweep._scheduled["well", "ap#well#1"].child)
    sweep.until(lambda: "stops" in sweep.ticked())
    assert sweep.ticked() == ["stops", "well", "well", "well"]
    assert sweep.said == ["well: job ap#well#1 is watched"]


def test_an_overdue_tick_is_ended_and_its_job_gets_another(sweep, monkeypatch):
    monkeypatch.setattr(ticks, "_LONGEST_TICK_SECONDS", 0.5)

    def another_round():
        sweep.plan([slot("stops")], time.monotonic(), 0)
        return len(sweep.ticked()) > 1

    sweep.until(another_round)
    assert sweep.outcomes() == [TickOutcome.OVERDUE]


def test_a_job_at_work_is_passed_over_until_it_has_a_new_pid(sweep):
    def one_round(spares_workers, pid=1):
        sweep.plan([slot("works")._replace(pid=pid), slot("well")], time.monotonic(), 0, spares_workers)
        sweep.until(lambda: not any(turn.child for turn in sweep._scheduled.values()))
        return sweep.ticked().count("works")

    assert [one_round(True), one_round(True), one_round(False), one_round(True, pid=2)] == [1, 1, 2, 3]
    assert sweep.ticked().count("well") == 4 and sweep.outcomes() == [TickOutcome.TICKED] * 2


def test_a_job_that_has_left_is_forgotten(sweep):
    for number in range(3):
        sweep.plan([slot(str(number))], time.monotonic(), 0)
        sweep.until(lambda: sweep.outcomes() == [TickOutcome.TICKED])


def test_an_ad_that_cannot_be_read_costs_no_other_its_tick():
    def ad(name, pid, **more):
        return json.dumps({"Name": f"{name}@ep", "JobPid": pid, **more}, indent=2)

    forged = '"\n}\n,\n{"Name": "forged", "JobPid": 9}'
    ads = [ad("a", 7), '{"Name": inf}', "[" * 100_000, ad("b", "/Expr(1)/"), ad("c", True), ad("d", 8, Image=forged)]
    slots = parse_slots("[\n" + "\n,\n".join(ads) + "\n]\n", 0)
    assert [(each.name, each.pid) for each in slots] == [("a", 7), ("b", 0), ("c", 0), ("d", 8)]
    assert parse_slots("", 0) == []


def test_the_log_is_capped_and_a_job_cannot_forge_a_line(tmp_path):
    for _ in range(3 * journal.LOG_BYTES // 1000):
        journal.log(str(tmp_path), "a\nb" + "x" * 1000)
    sizes = {path.name: path.stat().st_size for path in tmp_path.iterdir()}
    assert sizes.keys() == {"WatchdogLog", "WatchdogLog.old"} and max(sizes.values()) < journal.LOG_BYTES + 2000
    assert "\nb" not in (tmp_path / "WatchdogLog.old").read_text()


def test_root_writes_through_no_link_in_the_log_folder(tmp_path):
    (tmp_path / "precious").write_text("kept")
    for name in ("WatchdogLog", ".watchdog_round", ".watchdog_round.new"):
        (tmp_path / name).symlink_to("precious")
    latest = journal.Round(1, "sweep", 2.0, 3, 60, {"TICKED": 1}, "")
    journal.log(str(tmp_path), "a line")
    journal.write_round(str(tmp_path), latest)
    assert (tmp_path / "precious").read_text() == "kept" and journal.read_round(str(tmp_path)) == latest
