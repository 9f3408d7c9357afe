"""Logs, folders and processes past all reason. The hook runs under a 2 GB cap on its address space, as in all tests."""

import json
import os
import random
import subprocess
import unicodedata

import classad2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from condor_watchdog.tick.attributes import NAMES
from tests.support import COMMAND
from tests.support.jobs import Job, many_threads, python
from tests.support.mounts import Namespace

STEPS = {"ProgressPattern": r"step (\d+)", "ProgressTimeout": 0.2}


@pytest.mark.parametrize(
    "make", [os.mkfifo, lambda path: path.symlink_to("/dev/zero"), lambda path: path.symlink_to(path)]
)
def test_log_that_is_no_regular_file(job, make):
    make(job.sandbox / "log")
    watcher = job.start_idle().watch(LogFiles="log", ErrorPattern="FATAL", **STEPS)
    assert watcher.states_for(0.5) == {"unknown"}
    assert "sandbox/log" in watcher["Problem"] or "/dev/zero" in watcher["Problem"]
    (job.sandbox / "log").unlink()
    job.append("FATAL\n", "log")
    assert watcher.next_tick()["Rule"] == "error"


def test_terabyte_of_holes(job):
    watcher = job.start_idle().watch(ErrorPattern="FATAL")
    os.truncate(job.stdout, 1 << 40)
    assert watcher.tick()["State"] == "ok"
    job.append("FATAL at the end\n")
    assert watcher.tick()["LogMatch"] == "FATAL at the end"


def test_line_of_200_megabytes(job):
    watcher = job.start_idle().watch(ErrorPattern="^FATAL")
    for _ in range(200):
        job.append(b"x" * (1 << 20))
    job.append("FATAL, but not at the start of its line\n")
    assert "a line was read only to" in watcher.tick()["Problem"] and watcher["State"] == "ok"
    job.append("FATAL\n")
    assert watcher.until_state("stuck")["LogMatch"] == "FATAL"
    job.stdout.unlink()


def test_slow_pattern_leaves_the_rest_for_later_ticks(job):
    chance = random.Random(1)
    job.start_idle().append(("".join(chance.choices("ab", k=4000)) + "\n") * 20_000)
    watcher = job.watch(ProgressPattern="a[ab]{900}[cd]", ProgressTimeout=0.1, StallTimeout="1h")
    watcher.tick()
    assert watcher["State"] == "ok" and "more new lines than one tick reads" in watcher["Problem"]
    assert 0 < max(each["offset"] for each in watcher.state()["probes"]["logs"]["cursors"]) < job.stdout.stat().st_size
    job.stdout.unlink()


def test_folder_with_a_million_files(job):
    namespace, folder = Namespace(), job.sandbox / "many"
    fill = "import os\nopen('0', 'w')\nfor name in range(1, 10**6): os.link('0', str(name))"
    try:
        namespace.run(f"mkdir {folder}; mount -t tmpfs -o nr_inodes=0 many {folder}")
        subprocess.run([*namespace.enter(folder), *python(fill)], check=True)
        watcher = job.start_idle(namespace.enter(job.sandbox)).watch(Files="many, many/*7", FileTimeout=0.2)
        watcher.through = namespace.enter("/")
        assert watcher.states_for(0.5) == {"unknown"} and "10000 entries" in watcher["Problem"]
        watcher.ad["WatchdogStallTimeout"] = 0.5
        assert watcher.until_state("stuck")["Rule"] == "stall"
    finally:
        job.kill()
        namespace.close()


def test_symlink_loops(job):
    (job.sandbox / "out").mkdir()
    (job.sandbox / "out/self").symlink_to("self")
    (job.sandbox / "out/up").symlink_to(".")
    job.start_idle()
    assert job.watch(chirp=True, Files="out, out/**/x", FileTimeout=0.2).until_state("stuck")["Problem"] is None
    direct = job.watch(chirp=True, Files="out/self", FileTimeout=0.2)
    assert direct.states_for(0.5) == {"unknown"} and "symbolic links" in direct["Problem"]


def test_processes_and_threads_that_come_and_go(job):
    churn = "import threading\nwhile True: threading.Thread(target=sum, args=[range(999)]).start()"
    job.start(["bash", "-c", '"$@" & while true; do true | true | true; done', "bash", *python(churn)])
    watcher = job.watch(StallTimeout=1, SyscallTimeout=1, LoopTimeout=1)
    watcher.interval = 0
    problems = {(watcher.tick(), watcher["State"], watcher["Problem"])[1:] for _ in range(40)}
    assert problems == {("ok", None)}


def test_reused_pid_is_not_the_job(job):
    watcher = job.start_idle().watch(StallTimeout=0.2, ErrorPattern="FATAL")
    watcher.tick()
    state = watcher.state()
    state["execution"]["probes"]["presence"]["started"] -= (
        100  # the process that the hook knew is an older one than has the pid now
    )
    (watcher.state_folder / "state.json").write_text(json.dumps(state))
    job.append("FATAL\n")
    assert "stuck" not in watcher.states_for(0.6) and "is not running" in watcher["Problem"]


def test_ten_thousand_threads(job):
    watcher = job.start(many_threads(10_000)).wait_for_output("all there").watch(StallTimeout=1).until_state("stuck")
    assert f"(pid {job.pid}) sleeps" in watcher["Reason"]
    assert watcher["Problem"] in (None, "The job's stacks were not read in time, so its place is not known")


def test_past_the_thread_limit_is_unknown(job):
    job.start(many_threads(20_001)).wait_for_output("all there")
    watcher = job.watch(StallTimeout=0.1)
    assert watcher.states_for(0) == {"unknown"} and "more than 20000 threads" in watcher["Problem"]


NASTY = [b") R 1 (", b" ", b"\n", b'"', b"\\", b"\x1b]0;x\x07", b"\xff", b"\xc2\x9b", b"\nChirpWatchdogX = 1"]
any_bytes = st.lists(st.sampled_from(NASTY) | st.binary(min_size=1, max_size=3), max_size=6).map(b"".join)
NAMED = """
import ctypes, os, sys
name, file, line = map(bytes.fromhex, sys.argv[1:])
ctypes.CDLL(None).prctl(15, name, 0, 0, 0)
os.mkfifo(file)
os.write(1, line + b'\\n')
os.open(file, os.O_RDONLY)
"""


def named_job(name, file, line):
    file = b"f" + file.replace(b"/", b"").replace(b"\0", b"")
    return python(NAMED, name.hex(), file.hex(), (b"FATAL" + line).hex())


@settings(max_examples=20)
@given(any_bytes, any_bytes, any_bytes)
def test_any_bytes_come_back_as_one_string_on_both_channels(tmp_path_factory, name, file, line):
    job = Job(tmp_path_factory.mktemp("job"))
    try:
        job.start(named_job(name, file, line)).wait_for_output("FATAL")
        watcher = job.watch(chirp=True, ErrorPattern="FATAL", ErrorTimeout=0.1, LogLines=5).until_state("stuck")
        chirped = {name.removeprefix("ChirpWatchdog"): text for _, name, text in watcher.starter.take()}
        assert chirped.keys() == watcher.results.keys() == set(NAMES)
        for result in ("Reason", "Evidence", "LogMatch", "Syscall"):
            assert classad2.ExprTree(chirped[result]).eval() == watcher[result] and watcher[result].isprintable()
        assert watcher["Problem"] is None and f" {job.pid} S " in watcher["Evidence"]
    finally:
        job.close()


@settings(max_examples=8)
@given(any_bytes, any_bytes, any_bytes)
def test_any_bytes_reach_a_terminal_without_control_codes(tmp_path_factory, name, file, line):
    flags = ["--interval", "0.1", "--stall-timeout", "0.2", "--log-lines", "5", "--kill"]
    folder = tmp_path_factory.mktemp("run")
    done = subprocess.run([COMMAND, "run", *flags, "--", *named_job(name, file, line)], capture_output=True, cwd=folder)
    assert done.returncode == 124
    for report in done.stderr.decode().removesuffix("\n").split("\n"):
        assert report.startswith("condor_watchdog: ") and "Cc" not in map(unicodedata.category, report)
