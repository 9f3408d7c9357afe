"""The call that a job waits in, as strace would show it, and what is left where the kernel hides it."""

import fcntl
import os
import re

import pytest

from condor_watchdog.diagnosis.ranking import Ranking
from condor_watchdog.diagnosis.reason import describe
from condor_watchdog.diagnosis.snapshot import HangSnapshot
from condor_watchdog.diagnosis.waits import report_waits
from condor_watchdog.linux.procfs import Denied, Proc
from condor_watchdog.probes.processes.walk import sample_job
from condor_watchdog.storage.folder import StateFolder
from tests.support.jobs import python

PRELUDE = "import ctypes, fcntl, os, select, signal, socket, threading, time\nr, w = os.pipe()\n"
CONNECTED = "s = socket.create_server(('127.0.0.1', 0)); c = socket.create_connection(s.getsockname()); "
TWO_LOCKS = "a, b = open('db', 'w'), open('db', 'w'); fcntl.flock(a, fcntl.LOCK_EX); fcntl.flock(b, fcntl.LOCK_EX)"
TCP = r"6<TCP:\[127\.0\.0\.1:\d+->127\.0\.0\.1:\d+\]>"


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("os.read(r, 1)", r"read\(3<pipe:\[\d+\]>\)"),
        ("os.write(w, b'secret' * 99999)", r"write\(4<pipe:\[\d+\]>\)"),
        (TWO_LOCKS, r"flock\(6</.*/db>, LOCK_EX\)"),
        ("os.mkfifo('a b'); os.open('a b', os.O_WRONLY)", r'openat\(AT_FDCWD, "a b", O_WRONLY\|O_CLOEXEC\)'),
        (CONNECTED + "c.recv(1)", rf"recvfrom\({TCP}\)"),
        (CONNECTED + "select.select([c], [], [])", rf"p?select6?\(\[{TCP}\]\)"),
        (CONNECTED + "e = select.epoll(); e.register(c, select.EPOLLIN); e.poll()", rf"epoll_p?wait\(\[{TCP}\]\)"),
        ("threading.Event().wait()", r"futex\(0x[0-9a-f]+, FUTEX_WAIT_BITSET_PRIVATE\)"),
        ("signal.sigwait([signal.SIGUSR1])", r"rt_sigtimedwait\(\)"),
    ],
)
def test_line(job, source, line):
    watcher = job.start(python(PRELUDE + source)).watch(SyscallTimeout=0.3).until_state("stuck")
    assert re.fullmatch(line, watcher["Syscall"]) and job.is_unharmed()


def test_busy_job_is_running(job):
    watcher = job.start(["sha256sum", "/dev/zero"]).watch()
    watcher.states_for(0)
    assert watcher["Syscall"] == "running"


def test_pattern_that_matches_no_call_fires_nothing(job):
    assert job.start_idle().watch(SyscallTimeout=0.2, SyscallPattern="^read").states_for(1) == {"ok"}


def test_cause_is_named_and_not_the_pipeline_behind_it(job):
    job.start(["bash", "-c", '"$@" | cat | tee log', "bash", *python(PRELUDE + "threading.Event().wait()")])
    assert "futex" in job.watch(StallTimeout=0.5).until_state("stuck")["Reason"]


def test_leftover_child_is_named_to_a_reader_that_polls(job):
    job.start(python("import subprocess; subprocess.run('sleep 600 &', shell=True, capture_output=True)"))
    reason = job.watch(StallTimeout=0.5).until_state("stuck")["Reason"]
    assert "read from a pipe whose other end is held by sleep" in reason


@pytest.mark.parametrize(
    "loop", ["until [ -e flag ]; do sleep 1.1; done", python("import time\nwhile 1: time.sleep(1.1)")]
)
def test_loop_that_polls_less_often_than_the_ticks_is_polling(job, loop):
    assert f"(pid {job.start(loop).pid}) is polling" in job.watch(StallTimeout=3).until_state("stuck")["Reason"]


def test_idle_thread_pool_does_not_hide_a_polling_main_thread(job):
    job.start(python(PRELUDE + "threading.Thread(target=threading.Event().wait).start()\nwhile True: time.sleep(0.1)"))
    assert re.search("is polling.* other threads wait", job.watch(StallTimeout=1).until_state("stuck")["Reason"])


def test_lock_holder_outside_the_job_is_named(job):
    with open(job.sandbox / "db", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        job.start(["flock", "db", "true"])
        assert job.watch(StallTimeout=0.3).until_state("stuck")["Reason"].endswith(f"(pid {os.getpid()})")


@pytest.mark.parametrize("rule", ["Stall", "Syscall"])
def test_counters_reach_the_verdict_for_a_process_that_is_not_dumpable(job, rule):
    job.start(python(PRELUDE + "ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); " + TWO_LOCKS))
    assert "waits for a lock" in job.watch(**{f"{rule}Timeout": 0.3}).until_state("stuck")["Reason"]


def test_pattern_is_unknown_where_the_call_is_denied(job):
    job.start(python(PRELUDE + "ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); os.read(r, 1)"))
    watcher = job.watch(SyscallTimeout=0.2, SyscallPattern="pipe").until_state("unknown")
    assert watcher.states_for(0.6) == {"unknown"} and "denies" in watcher["Problem"]


class UnderYama(Proc):
    """Yama denies what takes the right to attach, and nothing else."""

    def read(self, name):
        if name.endswith("/syscall"):
            raise Denied
        return super().read(name)


@pytest.mark.parametrize(
    ("source", "sentence"),
    [
        (TWO_LOCKS, r"a lock on /.*/db held by"),
        ("os.read(r, 1)", "read from a pipe"),
        ("threading.Event().wait()", "futex"),
    ],
)
def test_wchan_explains_where_only_the_call_is_denied(job, source, sentence):
    job.start(python(PRELUDE + source)).watch(SyscallTimeout=0.2).until_state("stuck")
    proc = UnderYama()
    sample = sample_job(proc, proc.stat(job.pid), "", StateFolder(str(job.folder)), None)
    picture = HangSnapshot(sample.processes, next(report_waits(proc, sample, set(), set())))
    assert re.search(sentence, describe(picture, Ranking(picture).waits[0]))
