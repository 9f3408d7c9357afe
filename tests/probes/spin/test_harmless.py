"""A close look harms no job, even when it is killed."""

import os
import random
import re
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

from condor_watchdog.linux.perf import sample_threads
from condor_watchdog.linux.procfs import Proc
from condor_watchdog.probes.spin.memory import AddressSpace, StackAnchor, digest_frames, digest_messages
from tests.support import Unavailable
from tests.support.waiting import wait_for


@pytest.fixture
def caller(job):
    if not shutil.which("cc"):
        raise Unavailable("this needs a C compiler")
    source = Path(__file__).with_name("blocking_calls.c")
    subprocess.run(["cc", "-pthread", source, "-o", job.sandbox / "caller"], check=True)
    job.start(["./caller"]).wait_for_output("begun")
    job.descriptor, job.frames = map(int, job.stdout.read_text().split()[:2])
    job.calls = lambda: struct.unpack_from("5q", (job.sandbox / "shared").read_bytes())
    wait_for(lambda: min(job.calls()) > 3, "calls of every kind")
    return job


def look(job):
    """All that a look does to a rank. Returns the number of samples."""
    proc = Proc()
    space = AddressSpace(proc, job.pid)
    digest_messages(proc, [space])
    samples = sample_threads(proc.numbers(f"{job.pid}/task"), 400, 0.02, 50_000)
    digest_frames(proc, {StackAnchor(space, job.pid, job.frames)})
    return sum(map(len, samples.values()))


def memory_of(job):
    """Kilobytes that it has for itself alone, and blocks of its shared memory."""
    rollup = Path(f"/proc/{job.pid}/smaps").read_text()
    stack = re.search(r"(?s)\[stack\].*?Private_Dirty: +(\d+)", rollup)[1]
    anonymous = sum(map(int, re.findall(r"(?m)^Anonymous: +(\d+)", rollup)))
    return int(stack), anonymous, os.stat(f"/proc/{job.pid}/fd/{job.descriptor}").st_blocks


def test_sampler_killed_200_times_cuts_no_call_short_and_adds_no_memory(caller):
    chance, memory, calls = random.Random(7), memory_of(caller), caller.calls()
    wait_for(lambda: look(caller), "a sample")
    killed_while_sampling = 0
    for trial in range(200):
        sampler = os.fork()
        if sampler == 0:
            try:
                while True:
                    look(caller)
            finally:
                os._exit(1)
        if trial % 2:  # else it may die at any earlier moment
            wait_for(lambda: is_sampling(sampler), "the sampling", step=0.001)
        time.sleep(chance.uniform(0, 0.01 if trial % 2 else 0.08))
        killed_while_sampling += is_sampling(sampler)
        os.kill(sampler, signal.SIGKILL)
        assert os.waitpid(sampler, 0)[1] == signal.SIGKILL
        assert caller.is_unharmed()
    assert killed_while_sampling > 30
    assert all(now > before + 100 for now, before in zip(caller.calls(), calls))
    assert memory_of(caller) == memory


def is_sampling(pid):
    return "[perf_event]" in Path(f"/proc/{pid}/maps").read_text()


def test_one_signal_would_have_been_noticed(caller):
    def is_cut_short():
        os.kill(caller.pid, signal.SIGSTOP)
        time.sleep(0.01)
        os.kill(caller.pid, signal.SIGCONT)
        return caller.process.poll()

    assert wait_for(is_cut_short, "a call to fail") >= 10
