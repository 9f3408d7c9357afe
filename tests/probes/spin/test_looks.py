"""The parts of a close look, on real processes."""

import os
import signal
import struct
import sys

import psutil
import pytest

from condor_watchdog.linux.procfs import Denied, Proc
from condor_watchdog.probes.spin import memory
from condor_watchdog.probes.spin.memory import AddressSpace, why_unreadable, without_cpu_number
from condor_watchdog.probes.spin.probe import SpinProbe
from tests.scenarios.rows_spin import require
from tests.support import PROJECT
from tests.support.jobs import python
from tests.support.waiting import wait_for

MPI = PROJECT / "tests/scenarios/programs/mpi.sh"
SHARES = """
import mmap, signal
shared = mmap.mmap(-1, 1 << 30)
shared[: 1 << 20] = bytes(1 << 20)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
print("begun", flush=True)
while signal.sigwait([signal.SIGUSR1]):
    shared[-1] += 1
"""
# Runs a command under a seccomp filter that fails perf_event_open with EPERM, as container engines' do.
NO_PERF = """
import ctypes, os, struct, sys
call = {"x86_64": 298, "aarch64": 241}[os.uname().machine]
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, call), (6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def start_ranks(job, words):
    require(words)
    job.start(["bash", MPI, *words.split()]).wait_for_output("begun", 120)
    return psutil.Process(job.pid).children()


def look(ranks, anchors=None):
    busy = {
        tid: rank.pid
        for rank in ranks
        for tid in Proc().numbers(f"{rank.pid}/task")
        if Proc().stat(rank.pid, tid).state == "R"
    }
    return SpinProbe(busy, {}, anchors or {}).inspect(Proc(), [rank.pid for rank in ranks])


def test_wait_in_a_second_thread_is_the_same_on_another_cpu(job):
    ranks = start_ranks(job, "openmpi 2 thread_receives")

    def look_on(cpu, earlier=()):
        for wait in earlier:
            os.sched_setaffinity(wait.tid, {cpu})
        return wait_for(
            lambda: len((found := look(ranks, {each.tid: each.anchor for each in earlier})).waits) == 2 and found,
            "two waits",
        )

    def lasts():
        first = look_on(min(cpus), look_on(None).waits)
        return look_on(max(cpus), first.waits).waits_since(first) and first

    cpus = os.sched_getaffinity(0)
    found = wait_for(lasts, "two looks that agree")
    assert all(wait.tid != wait.pid for wait in found.waits)
    assert sorted(rank.number for rank in found.ranks) == [0, 1]
    assert len(found.event_threads) == 4


@pytest.mark.parametrize("mode", ["ping_pong", "allreduce", "one_computes", "tests"])
def test_ranks_that_work_have_no_lasting_wait(job, mode):
    ranks = start_ranks(job, f"openmpi 2 {mode}")
    first, second = look(ranks), look(ranks)
    assert (second.waits_since(first), second.plain, second.denied) == ([], 0, "")


def test_long_reduction_is_not_polling(job):
    ranks = start_ranks(job, "openmpi 2 reduces")
    found = wait_for(lambda: (found := look(ranks)).waits and found, "samples inside the library")
    numbers = dict(found.ranks)
    assert {numbers[wait.pid]: wait.polls for wait in found.waits} == {0: False, 1: True}


def test_missing_elf_library_is_named(job, monkeypatch):
    ranks = start_ranks(job, "openmpi 2 all_receive")
    monkeypatch.setitem(sys.modules, "condor_watchdog.linux.unwind.elf", None)
    wait_for(lambda: "pyelftools" in look(ranks).denied, "the library's name")


def test_denied_sampling_is_unknown_and_says_why(job):
    start_ranks(job, "openmpi 2 all_receive")
    watcher = job.watch(SpinTimeout=1)
    watcher.through = python(NO_PERF)
    assert "the kernel denies sampling" in watcher.until_state("unknown")["Problem"]
    assert "stuck" not in watcher.states_for(3)


def test_digest_sees_one_byte_in_a_gigabyte(job, monkeypatch):
    job.start(python(SHARES)).wait_for_output("begun")
    wait_for(lambda: b"sigtimedwait" in Proc().read_all(f"{job.pid}/wchan"), "its wait")

    def digest():
        return memory.digest_messages(Proc(), [AddressSpace(Proc(), job.pid)])

    before = digest()
    assert digest() == before
    os.kill(job.pid, signal.SIGUSR1)
    wait_for(lambda: digest() != before, "another digest")
    monkeypatch.setattr(memory, "MOST_BYTES", 1 << 20)
    with pytest.raises(Denied, match="share more than 1 MiB"):
        digest()


@pytest.mark.parametrize(
    ("path", "has_mpi", "device"),
    [
        ("/usr/lib/libmpi.so.40.30.4", True, ""),
        ("/site/mpi.libs/libmpich-3f2a.so.12 (deleted)", True, ""),
        ("/usr/lib/libmpir.so.23", False, ""),
        ("/dev/shm/segment", False, ""),
        ("/dev/zero (deleted)", False, ""),
        ("/dev/infiniband/uverbs0", False, "/dev/infiniband/uverbs0"),
    ],
)
def test_mapped_files(tmp_path, path, has_mpi, device):
    (tmp_path / "7").mkdir()
    (tmp_path / "7/maps").write_text(f"1000-2000 r-xp 00000000 08:01 12   {path}\n")
    space = AddressSpace(Proc(str(tmp_path)), 7)
    assert (space.has_mpi(), space.device()) == (has_mpi, device)


def test_only_the_cpus_number_is_masked():
    counters = struct.pack("4Q", 5, 0, 0, 0)
    assert without_cpu_number(bytes(8) + struct.pack("II16xQ", 3, 3, 1) + counters, 24) == bytes(40) + counters


def test_yama_is_named(tmp_path):
    (tmp_path / "sys/kernel/yama").mkdir(parents=True)
    (tmp_path / "sys/kernel/yama/ptrace_scope").write_text("1\n")
    assert "kernel.yama.ptrace_scope is 1" in why_unreadable(Proc(str(tmp_path)))
