"""`WaitsFor`, and the causes that lie behind the wait that a job seems to be in."""

import re
import socket
import sys

import pytest

from condor_watchdog.probes.stacks.python import parse_dump
from tests.scenarios.runner import command_for


def stuck(job, command, timeout=1):
    return job.start(command).watch(StallTimeout=timeout).until_state("stuck")


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        yield silent.getsockname()[1]


def test_a_locked_file(job):
    assert stuck(job, "flock db.lock flock db.lock true")["WaitsFor"] == str(job.sandbox / "db.lock")


def test_it_is_undefined_for_other_waits_and_once_the_job_goes_on(job):
    watcher = stuck(job, "mkfifo go; flock db.lock cat go & sleep 0.5; flock db.lock sleep 600")
    assert watcher["WaitsFor"]
    (job.sandbox / "go").write_text("on\n")
    assert watcher.until_state("ok")["WaitsFor"] is None and watcher.until_state("stuck")["WaitsFor"] is None


def test_a_lock_whose_file_is_closed_between_tries(job):
    job.start(command_for("takes_filelock.py", None))
    watcher = job.watch(Timeout=2).until_state("stuck")  # older releases truncate the file at each try, which is life
    assert watcher["Cause"] == "lock" and "keeps trying to" in watcher["Reason"]
    assert watcher["WaitsFor"] in (str(job.sandbox / "cache.lock"), None)  # it is seen only from another core


def test_the_peer_at_the_end_of_a_pipeline(job, port):
    watcher = stuck(job, f"cat /dev/zero | cat | curl -sS -H Expect: -T - http://127.0.0.1:{port}/")
    assert (watcher["WaitsFor"], watcher["Cause"]) == (f"127.0.0.1:{port}", "silent peer")


def test_a_tool_that_hangs_is_placed_in_the_script_that_runs_it(job, port):
    watcher = stuck(job, command_for(f"pip_hangs.sh {sys.executable} {port}", None), 3)
    assert watcher["Where"] == "pip_hangs.sh:2" and re.search(
        r": at pip_hangs\.sh:2, .* is at \w+\.py", watcher["Reason"]
    )


def test_a_fork_does_not_copy_threads(job):
    job.start(command_for("team_after_fork.sh", None)).wait_for_output("begun")
    watcher = job.watch(StallTimeout=1).until_state("stuck")
    assert watcher["Cause"] == "fork"
    assert f"is a fork of team (pid {job.pid}), and a fork does not copy threads" in watcher["Reason"]


def test_a_forked_worker_that_waits_for_pythons_own_lock_is_not_blamed_on_the_fork(job):
    assert stuck(job, command_for("forked_with_lock.py", None))["Cause"] == "threads"


def test_an_event_loop_that_nobody_connects_to(job):
    serve = "import os, select, socket\ns, poll = socket.create_server(('127.0.0.1', 0)), select.epoll()\n"
    serve += (
        "for each in (s, os.pipe()[0], select.epoll()): poll.register(each, select.EPOLLIN); kept = each\npoll.poll()"
    )
    assert re.search(r"to port \d+, and nobody connects", stuck(job, [sys.executable, "-c", serve])["Reason"])


@pytest.mark.parametrize(("source", "line"), [("/a/Snakefile", 0), ("/a/align.smk", 0), ("/a/snakefile_tools.py", 28)])
def test_a_workflows_lines_are_those_of_its_translation(source, line):
    frame = f'{{"name": "run", "filename": "{source}", "line": 28}}'
    dump = f'[{{"os_thread_id": 7, "thread_id": 1, "thread_name": "", "frames": [{frame}]}}]'
    assert parse_dump(dump.encode())[0].frames[0].line == line


def test_stacks_that_are_not_read_in_time_are_a_problem(job):
    watcher = job.start([sys.executable, "-c", "import time; time.sleep(600)"]).watch(StallTimeout=1)
    hurried = "from condor_watchdog import hook, limits; limits.STACK_SECONDS = 0; hook.main()"
    watcher.hook = [sys.executable, "-I", "-c", hurried]
    assert watcher.until_state("stuck")["Where"] is None and "stacks were not read in time" in watcher["Problem"]
