"""A job that runs through an upgrade goes on from the state that an earlier release's hook wrote in mid-run.

Each state was recorded some seconds into a hang, with every rule on and every timeout at a minute. Format 1 is that of
commit 7d2a7b6, and format 2 that of commit 0d439aa. Release 1.2 is commit e0059e6, which adds fields to format 2.
Format 3 is that of release 1.2.2.
"""

import json
import time
from itertools import product
from pathlib import Path

import psutil
import pytest

from condor_watchdog.storage.codec import to_json
from condor_watchdog.tick.state import FORMAT, parse_state
from tests.released.names import CODES
from tests.support import PROJECT
from tests.support.gpus import StandInMonitor
from tests.support.jobs import python

TIMEOUT = 60
LOG = "step 1\nFATAL\nbye\n"
SPIN = python("import os\nwhile True: os.sched_yield()")
SETTINGS = {
    "file": {"Files": "_condor_stdout", "FileTimeout": TIMEOUT},
    "cpu": {"CpuTimeout": TIMEOUT},
    "error": {"ErrorPattern": "FATAL", "ErrorTimeout": TIMEOUT},
    "syscall": {"SyscallTimeout": TIMEOUT},
    "stall": {"StallTimeout": TIMEOUT},
    "progress": {"ProgressPattern": r"step (\d+)", "ProgressTimeout": TIMEOUT},
    "done": {"DonePattern": "bye", "DoneTimeout": TIMEOUT},
    "loop": {"LoopTimeout": TIMEOUT},
}
SETTINGS_OF_FORMAT_2 = {**SETTINGS, "idle": {"IdleTimeout": TIMEOUT}, "gpu": {"GpuTimeout": TIMEOUT}}


def recorded(name):
    return (PROJECT / f"tests/data/states/{name}.json").read_text()


def transplant(name, job, seconds_ago):
    """The recorded state with this job's pid, folder and kernel counters. Its clocks and digests' recipe stay."""
    text = recorded(name).replace("/execute/dir_1/sandbox", str(job.sandbox)).replace("4999999", str(job.pid))
    state = json.loads(text)
    execution, is_first_format = state["execution"], state["format"] == 1
    sample = execution["sample"] if is_first_format else execution["probes"]["processes"]["sample"]
    stat = Path(f"/proc/{job.pid}/stat").read_text().rpartition(") ")[2].split()
    runtime, _, switches = map(int, Path(f"/proc/{job.pid}/schedstat").read_text().split())
    read, written, _, writes, fetched, dirtied = map(int, Path(f"/proc/{job.pid}/io").read_text().split()[1:12:2])
    user, system, started = int(stat[11]), int(stat[12]), int(stat[19])
    [process], [thread] = sample["processes"], sample["threads"]
    process[1:3], process[5] = [int(stat[1]), started], user + system
    process[10:] = [written, read, fetched, dirtied, int(stat[9])][: len(process) - 10]
    wakes = psutil.Process(job.pid).num_ctx_switches().voluntary
    thread[3:11] = [runtime, switches, user, system, read, written, writes, wakes][: len(thread) - 3]
    (execution if is_first_format else execution["probes"]["presence"])["started"] = started
    sample["last_pid"] = job.pid
    execution["timeline"]["last_tick"] = time.monotonic() - seconds_ago
    if "intervals" in execution["timeline"]:  # or most of that time would be taken for a gap between ticks
        execution["timeline"]["intervals"] = [seconds_ago]

    files = {str(path): path.stat() for path in (job.stdout, job.stderr)}
    digests = {path: hash((each.st_ino, each.st_size, each.st_mtime_ns)) for path, each in files.items()}
    watched = {"_condor_stdout": digests[str(job.stdout)] % 2**53}
    groups = {"output": digests, "open": digests, "scratch": {str(job.sandbox): sum(digests.values()) % 2**53}}
    if is_first_format:
        state["disk"]["digests"].update(groups, watched=watched)
    else:
        changes = state["probes"]["file_changes"]
        changes["digests"], state["probes"]["watched_files"]["digests"] = groups, watched
        changes["recent"]["stamps"] = {str(each.st_ino): [each.st_size, each.st_mtime_ns] for each in files.values()}
        execution["probes"]["gpus"]["time"] = int(time.time() - seconds_ago)
    for cursor in state["disk" if is_first_format else "probes"]["logs"]["cursors"]:
        cursor.update(inode=files[cursor["name"]].st_ino, mtime=files[cursor["name"]].st_mtime_ns)
    return json.dumps(state)


@pytest.mark.parametrize(
    ("writer", "rule"), [*product(["format-1"], SETTINGS), *product(["format-2", "release-1.2"], SETTINGS_OF_FORMAT_2)]
)
@pytest.mark.parametrize(("seconds_ago", "is_due"), [(TIMEOUT - 4, True), (TIMEOUT / 2, False)])
def test_each_clock_goes_on(job, writer, rule, seconds_ago, is_due):
    job.append(LOG)
    if rule == "loop":
        job.start(SPIN).wait_for_cpu(0.5)
    else:
        job.start_idle()
    if rule == "gpu":
        StandInMonitor(job).report(0, time.time())
    watcher = job.watch(**SETTINGS_OF_FORMAT_2[rule])
    watcher.state_folder.mkdir(0o700)
    state = transplant(f"{writer}-{'spinning' if rule == 'loop' else 'asleep'}", job, seconds_ago)
    (watcher.state_folder / "state.json").write_text(state)
    printed = watcher.tick()
    assert "Current" not in printed and "Problem" not in printed  # it knows what was published
    assert (printed.get("Rule"), printed.get("Code")) == ((rule, CODES[rule]) if is_due else (None, None))


def keeps(later, earlier):
    """Whether every value is still there. A later release may add keys, and fields at the end of a record."""
    if isinstance(earlier, dict):
        return all(name in later and keeps(later[name], value) for name, value in earlier.items())
    if isinstance(earlier, list):
        return len(later) >= len(earlier) and all(map(keeps, later, earlier))
    return later == earlier


@pytest.mark.parametrize(
    "name",
    [
        *(f"format-2-{kind}" for kind in ("asleep", "spinning", "mpi")),
        *(f"release-1.2-{kind}" for kind in ("asleep", "spinning", "mpi", "polling", "stuck", "ending")),
        "format-3-repeating",
    ],
)
def test_state_opens_whole(name):
    """This covers the clock of `spin`, whose memory holds addresses that no other process would have."""
    stored = json.loads(recorded(name)) | {"format": FORMAT}
    for of_the_ending in ("is_ending", "has_post_mortem"):
        stored["execution"].pop(of_the_ending, None)
    opened, execution = json.loads(to_json(parse_state(recorded(name).encode()))), stored["execution"]
    assert opened["execution"]["journal"]["wakes"] == execution["probes"].pop("wakes")["counts"]
    for rule in {"stall", "idle"} & execution["rules"].keys():
        before, clock = execution["rules"].pop(rule), opened["execution"]["rules"][rule]
        assert keeps(clock, before["quiet"]) and keeps(clock["period"], before.get("slow", {}).get("period", {}))
        assert clock["period"]["repeats_in"] == before.get("repeats_in", "")
    assert keeps(opened, stored)


def test_a_job_that_release_1_2_had_begun_to_end_is_left_to_its_hold(job):
    job.append(LOG)
    watcher = job.start_idle().watch(**SETTINGS_OF_FORMAT_2["stall"])
    state = json.loads(transplant("release-1.2-asleep", job, TIMEOUT))
    ending = json.loads(recorded("release-1.2-ending"))["execution"]
    state["execution"].update({key: ending[key] for key in ("is_ending", "has_post_mortem", "verdict")})
    watcher.state_folder.mkdir(0o700)
    (watcher.state_folder / "state.json").write_text(json.dumps(state))
    assert ending["is_ending"] and watcher.tick()["State"] == "stuck" and job.is_unharmed()
