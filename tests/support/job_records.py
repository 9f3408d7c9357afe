"""Job ads as a schedd keeps them, read by the same code as a real history."""

import json

from condor_watchdog.cli.queue import jobs, tally
from condor_watchdog.cli.queue.records import RecordReader

START = 1_800_000_000
LOCK = "No CPU, I/O or output for 31m (timeout 30m): flock (pid 98) waits for a lock on /data/db.lock"
_READER = RecordReader([*tally.ATTRIBUTES, *jobs.ATTRIBUTES, *jobs.DETAILS])


def guard(run=START):
    return f"/Expr(JobStatus == 2 && JobCurrentStartDate == {run} && NumJobCompletions == 0)/"


def healthy(**results):
    return {"State": "ok", "Stuck": False, "Current": guard(), "Episodes": 0, "Recoveries": 0} | results


def stuck(run=START, **results):
    verdict = {"State": "stuck", "Stuck": guard(run), "Current": guard(run), "Rule": "stall", "Code": 7005}
    return healthy(**verdict | {"Reason": LOCK, "Episodes": 1, "StuckSince": run + 600} | results)


def of_release_1(results):
    return {name: value for name, value in results.items() if name not in ("Episodes", "Recoveries", "StuckSince")}


def record(results, **attributes):
    """Of a job that ran for 4200 s and ended well, unless the attributes say otherwise."""
    ad = {
        "ClusterId": 12, "ProcId": 0, "Owner": "ada", "JobStatus": 4, "ExitCode": 0, "JobCurrentStartDate": START,
        "LastRemoteWallClockTime": 4200.0, "EnteredCurrentStatus": START + 4200, "LastRemoteHost": "slot1_2@ep1",
    }  # fmt: skip
    return _READER.from_json(json.dumps(ad | {f"ChirpWatchdog{k}": v for k, v in results.items()} | attributes))


def held(results, **attributes):
    hold = {"JobStatus": 5, "HoldReasonCode": 26, "HoldReasonSubCode": 7005, "HoldReason": results.get("Reason")}
    return record(results, **hold | attributes)
