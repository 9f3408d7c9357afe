"""Which thread a reason is about and what it says, for kinds of hang that have no row in the scorecard."""

import re
import sys

import pytest

from condor_watchdog.cli.queue.earlier_releases import cause_in_reason
from condor_watchdog.diagnosis.log_tails import ending_of
from tests.support.controllers import own_controller

PRELUDE = "import concurrent.futures as cf, multiprocessing as mp, os, queue, socket, subprocess, threading, time\n"
TRACEBACK = ["Traceback (most recent call last):", '  File "a.py", line 3, in <module>', "    f()", "KeyError: 1"]


def stuck(job, source, through=(), **settings):
    (job.sandbox / "job.py").write_text(PRELUDE + source)
    job.start([sys.executable, "job.py"], through)
    return job.watch(**(settings or {"StallTimeout": 1})).until_state("stuck")


@pytest.mark.parametrize(
    ("source", "function"),
    [
        (
            "def task():\n while True: time.sleep(0.2)\n"
            "cf.ProcessPoolExecutor(2, mp.get_context('fork')).submit(task).result()",
            "task",
        ),
        (
            "def task():\n while True: time.sleep(0.2)\nt = threading.Thread(target=task); t.start(); t.join()",
            "task",
        ),
        (
            "def idle(): queue.Queue().get()\ndef monitor():\n while True: time.sleep(0.2)\n"
            "def task(): lock = threading.Lock(); lock.acquire(); lock.acquire()\n"
            "for each in (idle, monitor, task): threading.Thread(target=each).start()\nqueue.Queue().get()",
            "task",
        ),
        (
            "def idle(): queue.Queue().get()\ndef poll():\n while True: time.sleep(0.2)\n"
            "threading.Thread(target=idle).start(); poll()",
            "poll",
        ),
    ],
    ids=["a pool's worker polls", "a joined thread polls", "among idle threads and a monitor", "main polls"],
)
def test_the_thread_at_work_explains_more_than_the_others(job, source, function):
    watcher = stuck(job, source)
    assert (
        re.fullmatch(rf"job\.py:\d+ in {function}", watcher["Where"])
        and f": at {watcher['Where']}, " in watcher["Reason"]
    )
    pid = re.search(r"\(pid (\d+)\)", watcher["Reason"])[1]
    assert watcher["Syscall"] == "running" or watcher["Syscall"] in watcher["Reason"]
    assert re.search(rf" {pid} \w {re.escape(watcher['Syscall'])}| {pid} R", watcher["Evidence"])


def test_a_hung_tool_is_named_with_the_line_that_started_it(job):
    watcher = stuck(job, "os.mkfifo('in'); subprocess.run(['cat', 'in'])")
    assert (
        re.search(r"s\): cat .* named pipe .* is at job\.py:2 in <module>$", watcher["Reason"]) and not watcher["Where"]
    )


def test_a_task_explains_more_than_the_script_that_watches_it(job):
    (job.sandbox / "task.py").write_text("import time\nwhile True: time.sleep(0.2)")
    source = "import sys; task = subprocess.Popen([sys.executable, 'task.py'])\nwhile not task.poll(): time.sleep(0.2)"
    assert stuck(job, source)["Where"] == "task.py:2 in <module>"


def test_a_task_that_sleeps_explains_more_than_the_shell_that_watches_it(job):
    job.start("timeout 600 perl -e 'sleep 600' & while [ -d /proc/$! ]; do sleep 0.3; done")
    assert "s): perl (pid " in job.watch(StallTimeout=1).until_state("stuck")["Reason"]


def test_a_function_that_was_pickled_without_its_file_gets_it_back(job):
    source = (
        "def task(): time.sleep(600)\ntask.__code__ = task.__code__.replace(co_filename='<dynamic-code>')\n"
        "cf.ThreadPoolExecutor().submit(task).result()"
    )
    assert stuck(job, source)["Where"] == "job.py:2 in task"


def test_a_tracker_in_a_process_of_its_own_is_not_the_cause(job):
    source = (
        "def track():\n while True: print('alive', flush=True); time.sleep(0.2)\n"
        "ours, theirs = mp.Pipe(); mp.get_context('fork').Process(target=track).start(); ours.recv()"
    )
    assert stuck(job, source, CpuTimeout=1)["Where"] == "job.py:4 in <module>"


def test_a_filter_does_not_hide_the_poller_that_feeds_it(job):
    job.start("until [ -e flag ]; do sleep 0.2; done | tee log")
    assert re.search(r"bash \(pid \d+\) is polling", job.watch(StallTimeout=1).until_state("stuck")["Reason"])


def test_waiting_for_a_process_that_does_something_else_is_no_deadlock(job):
    source = "ends = socket.socketpair()\nif os.fork(): ends[0].recv(1)\nwhile True: time.sleep(0.2)"
    assert re.search(r"from a socket held by python3? job.py \(pid", (watcher := stuck(job, source))["Reason"])
    assert watcher["Cause"] == "threads"


def test_a_poller_is_not_said_to_wait_for_its_own_lock(job):
    job.start("exec 9> lock; flock 9; until [ -e flag ]; do sleep 0.2; done")
    assert job.watch(StallTimeout=1).until_state("stuck")["Cause"] == "polling"


def test_a_worker_that_was_killed_for_memory_and_replaced(job):
    source = "def grow(_): return b'x' * (1 << 30)\nmp.get_context('fork').Pool(1).map(grow, [1])"
    with own_controller(
        "memory",
        {"memory.max": "100M", "memory.swap.max": "0"},
        {"memory.limit_in_bytes": "100M", "memory.swappiness": "0"},
    ) as enter:
        try:
            watcher = stuck(job, source, enter)
        finally:
            job.kill()
    assert "the kernel has killed 1 of the job's processes for lack of memory" in watcher["Reason"]
    assert watcher["Cause"] == "killed worker"


def test_an_earlier_runs_traceback_is_not_this_runs(job):
    job.append("\n".join(TRACEBACK), "old.log")
    reason = stuck(job, "os.utime('old.log', (1, 1)); time.sleep(600)", StallTimeout=1, LogFiles="old.log")["Reason"]
    assert "traceback" not in reason


def test_where_goes_with_the_verdict(job):
    watcher = stuck(job, "time.sleep(600)")
    assert watcher["Where"] == "job.py:2 in <module>"
    job.append("going on\n")
    assert watcher.until_state("ok")["Where"] is None


@pytest.mark.parametrize(
    ("lines", "ending"),
    [
        (TRACEBACK, "a traceback"),
        ([*TRACEBACK, "", "warning: leaked semaphore"], "a traceback"),
        ([f"[rank1]: {line}" for line in TRACEBACK], "a traceback"),
        (["java.io.IOException: no", *["\tat a.b.C.run(C.java:5)"] * 90], "a traceback"),
        ([*TRACEBACK[:-1], "torch.OutOfMemoryError: CUDA out of memory."], "an out-of-memory error"),
        (["Error: cannot allocate vector of size 9 Gb"], "an out-of-memory error"),
        (["OSError: [Errno 28] No space left on device"], "an error about a full disk"),
        (["run.sh: line 3: 12 Segmentation fault ./solver"], "the report of a crash"),
        ([*TRACEBACK, *(f"step {step}" for step in range(9))], ""),
        (["  at step 3 (of 9) all is well", "File saved"], ""),
        ([], ""),
    ],
)
def test_endings(lines, ending):
    assert ending_of(lines) == (ending or None)


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        ("cat (pid 3) waits for the mount /data (nfs4), in read(3</data/a>)", "dead mount"),
        ("flock (pid 3) waits for a lock on /a/db held by python (pid 4)", "lock"),
        ("curl (pid 3) waits to hear from 10.0.0.1:443, in poll", "silent peer"),
        ("sleep (pid 3) is stopped by a signal", "stopped"),
        ("sh (pid 3) waits to read from the terminal /dev/pts/0, in read", "input"),
        ('Progress has stood at 1, last in "this is a deadlock"', "other (stall)"),
    ],
)
def test_causes_in_the_reasons_of_release_1(reason, cause):
    assert cause_in_reason(f"No CPU, I/O or output for 1h (timeout 1h): {reason}", "stall") == cause


def test_cause_does_not_come_from_the_words_of_a_log_line(job):
    job.start_idle().append("FATAL client waits to connect to db\n")
    watcher = job.watch(ErrorPattern="FATAL").until_state("stuck")
    assert watcher["Cause"] == cause_in_reason(watcher["Reason"], "error") == "other (error)"
