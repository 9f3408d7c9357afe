import pytest

from condor_watchdog.cli.queue import status
from condor_watchdog.cli.queue.jobs import QueuedJob
from tests.support.job_records import LOCK, START, guard, healthy, held, record, stuck

QUOTED_POLICY = "The job attribute PeriodicHold expression 'ChirpWatchdogStuck || Late' evaluated to TRUE"


@pytest.mark.parametrize(
    "ad",
    [
        record(stuck(START - 900)),
        record(stuck(START - 900), JobStatus=2),
        # Another part of the policy has fired before the first tick, and took the reason and code that were there.
        held(stuck(START - 900), HoldReasonCode=3),
        held(stuck(START - 900), HoldReasonCode=3, HoldReasonSubCode=0, HoldReason=QUOTED_POLICY),
    ],
)
def test_an_earlier_runs_verdict_is_not_this_ones(ad, capsys):
    row = status.as_json(QueuedJob(ad))
    assert (row["state"], row["reason"], row["held_by_watchdog"]) == (None, None, False)
    assert row["earlier_run"]["reason"] == LOCK
    status.show_jobs([QueuedJob(ad)])
    assert "earlier run: No CPU" in capsys.readouterr().out


def test_a_hold_that_quotes_the_policy_is_ours_only_with_a_verdict():
    quoted = {"HoldReasonCode": 3, "HoldReasonSubCode": 0, "HoldReason": QUOTED_POLICY}
    assert QueuedJob(held(stuck(), **quoted)).held_by_watchdog
    assert not QueuedJob(held(healthy(), **quoted)).is_stuck


def test_a_verdict_that_came_at_once_is_not_mixed_with_the_earlier_runs_values():
    row = status.as_json(QueuedJob(record(stuck(Current=guard(START - 900), Problem="old"), JobStatus=2)))
    assert (row["state"], row["reason"], row["problem"]) == ("stuck", LOCK, None)


def test_text_that_was_published_as_an_expression_is_text():
    assert QueuedJob(record(stuck(Reason='/Expr(substr("C:\\\\ ",0,3))/'))).results["Reason"] == "C:\\"


@pytest.mark.parametrize(
    ("columns", "header"),
    [
        (None, "JOB STATUS WATCHDOG CPU OWNER MACHINE NODE DETAIL"),
        (80, "JOB STATUS WATCHDOG CPU OWNER NODE DETAIL"),
        (60, "JOB STATUS WATCHDOG CPU DETAIL"),
    ],
)
def test_columns_come_where_there_is_room_and_totals_always(monkeypatch, capsys, columns, header):
    monkeypatch.setattr(status, "width", lambda: columns)
    ads = [held(stuck(), DAGNodeName="fit"), record(healthy()), record(healthy(Recoveries=2)), record({})]
    status.show_jobs([QueuedJob(ad) for ad in ads])
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].split() == header.split() and lines[3].endswith("recovered twice")
    assert lines[-1] == "Total 4: 1 stuck, 2 ok, 1 with no report; 1 held by the watchdog"
