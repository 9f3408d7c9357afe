"""Tracing happens only with consent, and harms no job even when the tracer is killed."""

import os
import random
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from condor_watchdog.linux.procfs import Proc
from condor_watchdog.linux.ptrace import record_calls
from condor_watchdog.linux.syscalls import Decoder
from tests.support import Unavailable
from tests.support.jobs import python
from tests.support.waiting import wait_for

SPIN = "import ctypes, os, select\n{}\nprint('spinning', flush=True)\nwhile True: os.sched_yield()"


def stops_of(pid):
    """A spinning thread never sleeps, but each stop for a tracer counts as a sleep."""
    return psutil.Process(pid).num_ctx_switches().voluntary


def is_traced(pid):
    return "TracerPid:\t0\n" not in Path(f"/proc/{pid}/status").read_text()


def fork_tracer(pid, calls):
    tracer = os.fork()
    if tracer == 0:
        try:
            record_calls(pid, pid, calls, time.monotonic() + 5, Decoder(Proc()))
        finally:
            os._exit(0)
    return tracer


@pytest.fixture
def counter(job):
    if not shutil.which("cc"):
        raise Unavailable("this needs a C compiler")
    subprocess.run(["cc", Path(__file__).with_name("signal_counter.c"), "-o", job.sandbox / "counter"], check=True)
    (job.sandbox / "counts").write_bytes(bytes(16))
    job.start(["./counter"])
    job.counts = lambda: struct.unpack("2q", (job.sandbox / "counts").read_bytes())
    wait_for(lambda: job.counts()[1], "the spin")
    return job


def test_tracer_killed_200_times_leaves_the_job_running_with_every_signal(counter):
    chance, sent = random.Random(7), 0
    for trial in range(200):
        tracer = fork_tracer(counter.pid, chance.choice([4, 32, 10**6]))
        if trial % 2:  # else it may die before or during the attach
            stops = stops_of(counter.pid)
            wait_for(
                lambda: stops_of(counter.pid) > stops or psutil.Process(tracer).status() == "zombie",
                "the trace",
                step=0,
            )
        for _ in range(chance.randrange(20)):
            os.kill(counter.pid, signal.SIGRTMIN)
            sent += 1
            time.sleep(chance.random() / 5000)
        os.kill(tracer, signal.SIGKILL)
        os.waitpid(tracer, 0)
        spins = counter.counts()[1]
        wait_for(
            lambda: counter.counts()[1] > spins and counter.counts()[0] == sent, "every signal, and the spin", 10, 0
        )
        assert counter.is_unharmed() and not is_traced(counter.pid)


def test_job_suspended_during_a_trace_stays_suspended(counter):
    tracer = fork_tracer(counter.pid, 10**9)
    wait_for(lambda: is_traced(counter.pid), "the trace")
    counter.suspend()
    os.waitpid(tracer, 0)
    wait_for(lambda: psutil.Process(counter.pid).status() == "stopped", "the stop")
    counter.resume()
    wait_for(counter.is_unharmed, "the job to go on")


def test_no_trace_without_consent(job):
    job.start(python(SPIN.format(""))).wait_for_output("spinning")
    stops = stops_of(job.pid)
    others = {"StallTimeout": 0.2, "CpuTimeout": 0.2, "SyscallTimeout": 0.2, "Files": "x", "FileTimeout": 0.2}
    job.watch(chirp=True, **others).until_state("stuck")
    barred = job.watch(chirp=True, LoopTimeout=0.2)
    barred.site_file.write_text("AllowTrace = false")
    assert barred.states_for(1) == {"unknown"} and "AllowTrace" in barred["Problem"]
    assert stops_of(job.pid) - stops < 10
    barred.site_file.unlink()
    barred.until_state("stuck")
    assert stops_of(job.pid) - stops > 60  # so the count does show a trace
    stops = stops_of(job.pid)
    assert barred.states_for(1) == {"stuck"} and stops_of(job.pid) - stops < 10


def test_denied_trace_is_unknown_and_says_so(job):
    job.start(python(SPIN.format("ctypes.CDLL(None).ptrace(0, 0, 0, 0)"))).wait_for_output("spinning")  # TRACEME
    watcher = job.watch(LoopTimeout=0.5).until_state("unknown")
    assert "denies tracing" in watcher["Problem"] and watcher.states_for(1) == {"unknown"}


@pytest.mark.parametrize("work", ["mmap.mmap(-1, 4096).close()", "os.urandom(64)", "os.times()"])
def test_loop_that_does_work_is_no_verdict(job, work):
    job.start(python(f"import mmap, os\nwhile True: {work}"))
    assert job.watch(LoopTimeout=0.5).states_for(2) == {"ok"} and job.is_unharmed()


# Runs a command on what looks like Linux before 5.3: ptrace fails PTRACE_GET_SYSCALL_INFO with EIO.
# A process that names the given pid to ptrace is killed, so it reports nothing.
OLD_KERNEL = """
import ctypes, os, struct, sys
call = {"x86_64": 101, "aarch64": 117}[os.uname().machine]
LOAD, IF_EQUAL, RETURN = 0x20, 0x15, 6
KILL, EIO, ALLOW = 0x80000000, 0x50005, 0x7FFF0000
steps = [(LOAD, 0, 0, 0), (IF_EQUAL, 0, 6, call)]
steps += [(LOAD, 0, 0, 24), (IF_EQUAL, 0, 1, int(sys.argv[1])), (RETURN, 0, 0, KILL)]
steps += [(LOAD, 0, 0, 16), (IF_EQUAL, 0, 1, 0x420E), (RETURN, 0, 0, EIO), (RETURN, 0, 0, ALLOW)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0
os.execv(sys.argv[2], sys.argv[2:])
"""


def test_nothing_is_traced_on_a_kernel_that_cannot_tell_a_calls_entry_from_its_exit(job):
    job.start(python(SPIN.format(""))).wait_for_output("spinning")
    watcher = job.watch(LoopTimeout=1)
    watcher.through = [*python(OLD_KERNEL), str(job.pid)]
    assert "Linux 5.3" in watcher.until_state("unknown")["Problem"] and job.is_unharmed()
