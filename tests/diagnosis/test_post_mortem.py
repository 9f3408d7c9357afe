"""The post-mortem's text, and its way to a starter that may fail. tests/pool has the real one."""

import sys

import pytest

from condor_watchdog import limits
from condor_watchdog.diagnosis.post_mortem import first_line
from tests.support.jobs import START_DATE

NAME = "watchdog.12.3.txt"
ON_ITS_WAY = NAME + ".tmp"
SOURCE = """
import os, sys, threading, time
password = "hunter2"
def fetch(key): threading.Event().wait()
for _ in range(30): threading.Thread(target=fetch, args=("my-key",)).start()
for step in range(300): print("private step", step)
print("\\x1b[31mred\\x1b[0m\\x07 10%\\r99%\\nThreads", end="", file=sys.stderr, flush=True)
print("there", flush=True)
os.read(os.pipe()[0], 1)
"""


def watch(job, **settings):
    job.ad.update(ClusterId=12, ProcId=3)
    return job.watch(chirp=True, StallTimeout=0.3, PostMortem=True, **settings)


def test_it_arrives_before_the_verdict_with_all_that_is_private(job):
    (job.sandbox / "train.py").write_text(SOURCE)
    job.start(["env", "TOKEN=s3cret", sys.executable, "train.py", "--patient", "A B"]).wait_for_output("there")
    job.append("solver: diverged\n", "solver.log")
    watcher = watch(job, LogFiles="*.log").until_state("stuck")
    mode, content = watcher.starter.files[NAME]
    text, requests = content.decode(), watcher.starter.take()
    assert mode == 0o600 and watcher["Problem"] is None
    assert text.startswith(first_line(12, 3, START_DATE) + "\n")
    assert f"Reason: {watcher['Reason']}\nWhere:  train.py:9 in <module>\n" in text
    assert " State: ok\n" in text and "train.py --patient 'A B'\n" in text
    assert text.count("* fetch  ") == 1 and "  30 threads: " in text
    assert "\n  private step 201\n" in text and "private step 200\n" not in text
    assert "\n  99%\n  Threads\n" in text and "\n  solver: diverged\n" in text
    assert not [word for word in ("hunter2", "my-key", "s3cret", "\x1b", "\x07") if word in text]
    assert not [
        word for word in ("private step", "patient", "diverged") if word in str(requests) + str(watcher.results)
    ]
    order = [name for _, name, value in requests if value not in ("undefined", "false")]
    assert requests[[name for _, name, _ in requests].index(ON_ITS_WAY)][0] == "unlink"  # it may be a link
    assert ("rename", ON_ITS_WAY, NAME) in requests and list(watcher.starter.files) == [NAME]
    assert order.index(ON_ITS_WAY) < order.index("ChirpWatchdogWhere") < order.index("ChirpWatchdogStuck")
    watcher.states_for(0)
    assert NAME not in str(watcher.starter.take())


def test_none_is_sent_unasked(job):
    watcher = job.start_idle().watch(chirp=True, StallTimeout=0.3).until_state("stuck")
    assert watcher.starter.files == {} and not (watcher.state_folder / "post-mortem.txt").exists()


def test_each_verdict_brings_a_new_one(job):
    watcher = watch(job.start_idle()).until_state("stuck")
    job.append("second wind\n")
    watcher.until_state("ok").until_state("stuck")
    assert b"second wind" in watcher.starter.files[NAME][1]


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        (("putfile", -8), "needs WantIOProxy"),
        (("rename", -2), "denies it"),
        ("short", "as on a full disk"),
        (("putfile", -6), "disk is full"),
        ("drop", "closed the connection"),
        ("stall", "timed out"),
    ],
)
def test_a_failed_transfer_costs_a_problem_and_not_the_verdict(job, fault, why):
    watcher = watch(job.start_idle())
    watcher.starter.file_fault = fault
    requests = watcher.until_state("stuck").starter.take()
    assert any(name == "ChirpWatchdogStuck" and value != "false" for _, name, value in requests)
    assert watcher.starter.files == {} and not watcher.starter.is_out_of_step
    watcher.next_tick()
    assert watcher["Problem"].startswith("The post-mortem was not sent: ") and why in watcher["Problem"]
    job.append("going on\n")
    assert watcher.until_state("ok")["Problem"] is None


@pytest.mark.parametrize(
    ("command", "is_told"),
    [
        (f"{sys.executable} -c 'print(1); import time; time.sleep(600)'", True),
        (f"{sys.executable} -u -c 'import time; time.sleep(600)'", False),
        (f"echo begun; {sys.executable} -c 'import time; time.sleep(600)'", False),
        ("sleep 600", False),
    ],
    ids=["buffered", "unbuffered", "not empty", "no Python"],
)
def test_an_empty_stdout_of_pythons_is_explained(job, command, is_told):
    text = watch(job.start(command)).until_state("stuck").starter.files[NAME][1].decode()
    assert ("was still buffered" in text and "python -u," in text) == is_told


def test_huge_logs_share_the_room_and_keep_their_ends(job):
    job.start_idle()
    for number in range(12):
        job.append(("\U0001f600" * 150 + "\n") * 300 + f"the end of {number}\n", f"{number}.log")
    job.append(b"\xff" * 5_000_000)
    content = watch(job, LogFiles="*.log").until_state("stuck").starter.files[NAME][1]
    assert limits.POST_MORTEM_BYTES / 2 < len(content) <= limits.POST_MORTEM_BYTES
    assert content.decode().count("\n  the end of ") == 10 and b"lines are left out" in content
