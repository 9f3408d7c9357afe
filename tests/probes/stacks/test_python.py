"""Python's stacks, what reading any stack does to a job, and what is left where none can be had."""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import psutil
import pytest

from condor_watchdog import limits
from condor_watchdog.linux.procfs import Proc
from condor_watchdog.probes.stacks import python as py_spy
from tests.support import Unavailable
from tests.support.jobs import python
from tests.support.mounts import FuseMount
from tests.support.stacks import build, own_functions, stacks_of
from tests.support.waiting import has_ended, wait_for

THREADS = """
import os, threading, time
def load(): os.read(os.pipe()[0], 1)
def train(): time.sleep(600)
threading.Thread(target=load, name="loader").start()
print("there", flush=True)
train()
"""
INTERRUPTIBLE = r"""
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
void *await_events(void *unused) { struct epoll_event event; epoll_wait(epoll_create1(0), &event, 1, -1); exit(1); }
int main(void) {
    pthread_t other; sigset_t set; struct timespec long_time = {600};
    sigemptyset(&set); sigaddset(&set, SIGUSR1);
    pthread_create(&other, 0, await_events, 0);
    puts("there"); fflush(stdout);
    sigtimedwait(&set, 0, &long_time);
    return 2;
}
"""


def script(job, source, name="train.py"):
    (job.sandbox / name).write_text(source)
    return [sys.executable, name]


def asleep(job):
    return job.wait_for_output("there").settle(Path(sys.executable).name[:15])


@pytest.mark.parametrize("ids", ["given", "missing", "of a pid namespace"])
def test_each_thread_gets_its_own_frames(job, monkeypatch, ids):
    if ids == "of a pid namespace" and os.geteuid():
        raise Unavailable("a pid namespace needs root")
    asleep(job.start(script(job, THREADS), ["unshare", "--pid", "--fork"] * (ids == "of a pid namespace")))
    pid = (psutil.Process(job.pid).children() or [job])[0].pid
    if ids == "missing":  # as before Python 3.11
        real = py_spy.parse_dump
        monkeypatch.setattr(py_spy, "parse_dump", lambda output: [each._replace(tid=0) for each in real(output)])
    process = stacks_of(pid)
    (other,) = set(Proc().numbers(f"{pid}/task")) - {pid}
    assert {each.tids[0]: own_functions(each) for each in process.stacks} == {
        pid: ["train", "<module>"],
        other: ["load"],
    }
    assert process.names == {str(other): "loader"}


@pytest.mark.parametrize("language", ["C", "Python"])
def test_calls_that_any_tracer_would_interrupt_go_on(job, language):
    if language == "C":
        job.start([build(job.sandbox / "waiter", INTERRUPTIBLE)]).wait_for_output("there").settle("waiter")
    else:  # through ctypes, since Python itself would hide an EINTR
        build(job.sandbox / "waiter.so", INTERRUPTIBLE, "-shared", "-fPIC")
        asleep(job.start(script(job, "import ctypes\nctypes.CDLL('./waiter.so').main()")))
    proc = Proc()
    wait_for(
        lambda: {proc.stat(job.pid, tid).state for tid in proc.numbers(f"{job.pid}/task")} == {"S"}, "both to wait"
    )
    before = {tid: proc.run_counters(job.pid, tid) for tid in proc.numbers(f"{job.pid}/task")}
    for _ in range(20):
        found = {each.own_frame().function for each in stacks_of(job.pid).stacks}
        assert found == {"main", "await_events"}
    assert job.watch(StallTimeout=0.3).until_state("stuck")["Where"].startswith(("main in", "await_events in"))
    assert {tid: proc.run_counters(job.pid, tid) for tid in before} == before and job.is_unharmed()


def test_a_job_on_a_dead_mount_leaves_the_tick_on_time(job):
    mount = FuseMount(job.folder / "mount", job.folder / "backing")
    try:
        mount.backing_file.write_text("import sys\nprint('there', flush=True)\nsys.stdin.read(1)\nopen('data.log')\n")
        reading, writing = os.pipe()
        job.start([sys.executable, mount.file], mount.enter(mount.point), stdin=reading).wait_for_output("there")
        mount.hang()
        os.write(writing, b"x")
        watcher = job.watch(StallTimeout=0.3, LogFiles=mount.file, PostMortem=True)
        slowest = 0
        while watcher.results.get("State") != "stuck":
            began = time.monotonic()
            watcher.next_tick()
            slowest = max(slowest, time.monotonic() - began)
        assert f"waits for the mount {mount.point}" in watcher["Reason"] and slowest < limits.TICK_SECONDS / 2
        assert watcher["Where"] == "data.log:4 in <module>"
        mount.recover()
        assert job.process.wait(30) == 0
    finally:
        mount.close()


def test_py_spy_that_hangs_is_ended_and_costs_only_its_frames(job, monkeypatch):
    hanging = job.folder / "py-spy"
    hanging.write_text(f"#!/bin/sh\necho $$ > {job.folder}/pid\nexec {shutil.which('sleep')} 600\n")
    hanging.chmod(0o755)
    monkeypatch.setattr(py_spy, "find_py_spy", lambda: str(hanging))
    process = stacks_of(asleep(job.start(script(job, THREADS))).pid)
    assert [(bool(each.native), each.python) for each in process.stacks] == [(True, [])] * 2
    pid = int((job.folder / "pid").read_text())
    wait_for(lambda: has_ended(pid), "py-spy's end")


@pytest.mark.parametrize("packages", ["lib/python3.11/site-packages", "private"])
def test_py_spy_is_found_where_pip_put_it(tmp_path, monkeypatch, packages):
    monkeypatch.setattr(py_spy, "__file__", str(tmp_path / packages / "condor_watchdog/probes/stacks/python.py"))
    monkeypatch.setattr(py_spy.sysconfig, "get_path", lambda _: str(tmp_path / "elsewhere"))
    assert py_spy.find_py_spy() == ""
    program = tmp_path / ("private/bin" if packages == "private" else "bin") / "py-spy"
    program.parent.mkdir(parents=True)
    program.touch(0o755)
    assert py_spy.find_py_spy() == str(program)


@pytest.mark.parametrize("line", ["AllowStacks = false", "AllowStacks = maybe", "AllowStacks: false"])
def test_a_site_can_forbid_stacks(job, line):
    watcher = job.start(script(job, THREADS)).watch(StallTimeout=0.3, PostMortem=True)
    watcher.site_file.write_text(line)
    assert watcher.until_state("stuck")["Where"] is None and "train.py:" not in watcher["Reason"]
    assert "Stacks are missing: this site does not allow it" in (watcher.state_folder / "post-mortem.txt").read_text()
    assert (watcher["Problem"] is None) == (line == "AllowStacks = false")


def test_a_process_that_is_not_dumpable_has_its_verdict_and_no_place(job):
    watcher = job.start(script(job, "import ctypes\nctypes.CDLL(None).prctl(4, 0, 0, 0, 0)" + THREADS)).watch(
        SyscallTimeout=0.3
    )
    assert watcher.until_state("stuck")["Where"] is None and f"(pid {job.pid}) waits" in watcher["Reason"]


def test_names_from_a_stack_stay_text(job):
    name = 'a"\\\n\x1b[2JChirpWatchdogStuck = $$(X)'
    source = f"import time\nexec(compile('time.sleep(600)', {name!r}, 'exec'))"
    watcher = job.start(python(source)).watch(StallTimeout=0.3, PostMortem=True).until_state("stuck")
    assert watcher["Where"].startswith('a"\\ [2JChirpWatchdogStuck = $ $(X)') and watcher["Where"] in watcher["Reason"]
    assert (watcher.state_folder / "post-mortem.txt").read_text().replace("\n", "").isprintable()


@pytest.mark.parametrize(
    "answer",
    [b"", b"{}x", b"[1]", b"null", json.dumps([{"frames": 3}]).encode(), pytest.param(b"[" * 10**5, id="deep")],
)
def test_an_answer_that_py_spy_has_garbled_is_refused(answer):
    with pytest.raises(ValueError):
        py_spy.parse_dump(answer)
