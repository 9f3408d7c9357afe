"""A job that runs through an upgrade goes on from the state that an earlier release's hook wrote in mid-run.

Each state was recorded about five seconds into a hang, with every rule on and every timeout at a minute.
"""

import json
import time
from pathlib import Path

import pytest

from tests.released.names import CODES
from tests.support import PROJECT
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


def transplant(name, job, seconds_ago):
    """The recorded state with this job's pid, folder and kernel counters. Its clocks and digests' recipe stay."""
    text = (PROJECT / f"tests/data/states/{name}.json").read_text()
    text = text.replace("/execute/dir_1/sandbox", str(job.sandbox)).replace("4999999", str(job.pid))
    state = json.loads(text)
    execution, disk = state["execution"], state["disk"]
    stat = Path(f"/proc/{job.pid}/stat").read_text().rpartition(") ")[2].split()
    runtime, _, switches = map(int, Path(f"/proc/{job.pid}/schedstat").read_text().split())
    _, read, _, written = Path(f"/proc/{job.pid}/io").read_text().split()[:4]
    user, system, started = int(stat[11]), int(stat[12]), int(stat[19])
    [process], [thread] = execution["sample"]["processes"], execution["sample"]["threads"]
    process[1:3], process[5], process[10] = [int(stat[1]), started], user + system, int(written)
    thread[3:] = runtime, switches, user, system, int(read)
    execution["started"], execution["sample"]["last_pid"] = started, job.pid
    execution["timeline"]["last_tick"] = time.monotonic() - seconds_ago

    files = {str(path): path.stat() for path in (job.stdout, job.stderr)}
    digests = {path: hash((each.st_ino, each.st_size, each.st_mtime_ns)) for path, each in files.items()}
    disk["digests"]["output"] = disk["digests"]["open"] = digests
    disk["digests"]["scratch"] = {str(job.sandbox): sum(digests.values()) % 2**53}
    disk["digests"]["watched"] = {"_condor_stdout": digests[str(job.stdout)] % 2**53}
    for cursor in disk["logs"]["cursors"]:
        cursor.update(inode=files[cursor["name"]].st_ino, mtime=files[cursor["name"]].st_mtime_ns)
    return json.dumps(state)


@pytest.mark.parametrize("rule", CODES)
@pytest.mark.parametrize(("seconds_ago", "is_due"), [(TIMEOUT - 4, True), (TIMEOUT / 2, False)])
def test_each_clock_goes_on_from_format_1(job, rule, seconds_ago, is_due):
    job.append(LOG)
    if rule == "loop":
        job.start(SPIN).wait_for_cpu(0.5)
    else:
        job.start_idle()
    watcher = job.watch(**SETTINGS[rule])
    watcher.state_folder.mkdir(0o700)
    recorded = transplant("format-1-spinning" if rule == "loop" else "format-1-asleep", job, seconds_ago)
    (watcher.state_folder / "state.json").write_text(recorded)
    printed = watcher.tick()
    assert "Current" not in printed and "Problem" not in printed  # it knows what was published
    assert (printed.get("Rule"), printed.get("Code")) == ((rule, CODES[rule]) if is_due else (None, None))
