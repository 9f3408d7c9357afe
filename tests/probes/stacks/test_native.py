"""Native stacks of real programs, against the calls that their source makes."""

import os
import random
import re
from pathlib import Path

import pytest

from condor_watchdog.linux.unwind import unwinder as unwind
from condor_watchdog.linux.unwind.elf import parse_elf
from condor_watchdog.probes.stacks.native import readable
from condor_watchdog.probes.stacks.origin import of_binary, of_python
from tests.support.stacks import CHAIN, build, own_functions, stacks_of

CALLS = ["exchange_halo", "advance", "main"]
x86 = pytest.mark.skipif(
    os.uname().machine != "x86_64", reason="Arm keeps a return address where /proc does not show it"
)


def start(job, program):
    return job.start([program]).wait_for_output("there").settle(program.name[:15])


@x86
@pytest.mark.parametrize(
    "flags",
    [
        "-O0 -DSIZE=8",
        "-O0 -DSIZE=100000",
        "-O2 -DSIZE=100000",
        "-O2 -DSIZE=128 -fno-omit-frame-pointer",
        "-O1 -DSIZE=8 -fno-omit-frame-pointer -fcf-protection",
        "-O2 -DSIZE=8 -static",
        "-O0 -DSIZE=8 -no-pie",
    ],
)
def test_every_call_is_found(job, flags):
    (stack,) = stacks_of(start(job, build(job.sandbox / "solver", CHAIN, *flags.split())).pid).stacks
    assert own_functions(stack) == CALLS and stack.complete
    assert (stack.own_frame().binary, stack.own_frame().source) == (str(job.sandbox / "solver"), "")


@x86
@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5", "-g -O2", "-g -gz"])
def test_lines_come_from_debugging_data(job, flags):
    (stack,) = stacks_of(start(job, build(job.sandbox / "solver", CHAIN, "-DSIZE=8", *flags.split())).pid).stacks
    lines = [(os.path.basename(frame.source), frame.line) for frame in stack.native if frame.origin == "own"]
    assert lines == [("solver.c", 5), ("solver.c", 6), ("solver.c", 7)]


@x86
def test_a_frame_of_unknown_size_ends_the_stack(job):
    """Its array lies where a call that has returned left a return address."""
    source = """
    #include <stdio.h>
    #include <unistd.h>
    int varying(int size) { volatile char cells[size]; if (size > 8) pause(); return cells[0]; }
    int has_returned(int depth) { return depth ? has_returned(depth - 1) + varying(1) : 0; }
    int main(void) { has_returned(50); puts("there"); fflush(stdout); return varying(999); }
    """
    (stack,) = stacks_of(start(job, build(job.sandbox / "solver", source)).pid).stacks
    assert own_functions(stack) == ["varying"] and not stack.complete


@x86
def test_library_code_inside_a_cxx_program_is_not_its_own(job):
    source = """
    #include <cstdio>
    #include <mutex>
    namespace sim { template <class T> void swap(std::mutex &lock, T) { std::lock_guard<std::mutex> guard(lock); } }
    int main() { std::mutex lock; lock.lock(); puts("there"); fflush(stdout); sim::swap(lock, 1.0); }
    """
    (stack,) = stacks_of(start(job, build(job.sandbox / "solver", source, "-g", compiler="c++")).pid).stacks
    assert own_functions(stack) == ["sim::swap", "main"] and stack.own_frame().line == 4
    assert "std::mutex::lock" in [frame.function for frame in stack.native]


def test_memory_beyond_a_stack_is_not_touched(job):
    """Reading a shared page that is not there yet would allocate it."""
    source = """
    #include <pthread.h>
    #include <stdio.h>
    #include <sys/mman.h>
    #include <unistd.h>
    void *rest(void *unused) { puts("there"); fflush(stdout); pause(); }
    int main(void) {
        pthread_t other; pthread_attr_t attributes; size_t size = 1 << 18;
        char *stack = mmap(0, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mmap(stack + size, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        pthread_attr_init(&attributes); pthread_attr_setstack(&attributes, stack, size);
        pthread_create(&other, &attributes, rest, 0); pause();
    }
    """
    assert len(stacks_of(start(job, build(job.sandbox / "solver", source)).pid).stacks) == 2
    assert re.search(r"RssShmem:\s+0 kB", Path(f"/proc/{job.pid}/status").read_text())


def test_a_running_thread_is_sampled(job):
    source = CHAIN.replace("pause();", "for (;;) cells[1]++;")
    job.start([build(job.sandbox / "solver", source, "-DSIZE=8")]).wait_for_output("there")
    watcher = job.watch(Files="never", FileTimeout=0.3).until_state("stuck")
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        assert watcher["Where"] is None
    else:
        assert watcher["Where"] == "exchange_halo in solver" and watcher["Syscall"] == "running"
        assert watcher["Reason"].endswith(f"while solver (pid {job.pid}) is busy at exchange_halo in solver")


def test_a_stripped_program_gives_the_reason_without_a_place(job):
    watcher = start(job, build(job.sandbox / "solver", CHAIN, "-DSIZE=8", "-s")).watch(StallTimeout=0.3)
    assert watcher.until_state("stuck")["Reason"].endswith(f"s): solver (pid {job.pid}) sleeps in pause()")
    assert watcher["Where"] is watcher["Problem"] is None


def test_a_library_that_has_been_replaced_is_not_believed(job):
    library = build(job.sandbox / "libhalo.so", CHAIN, "-DSIZE=8", "-shared", "-fPIC", "-Dmain=run")
    start(job, build(job.sandbox / "solver", "int run(); int main() { return run(1, 0); }", library))
    assert own_functions(stacks_of(job.pid).stacks[0])[0] == "exchange_halo"
    other = CHAIN.replace("exchange_halo", "impostor")
    build(job.sandbox / "new.so", other, "-DSIZE=8", "-shared", "-fPIC", "-Dmain=run").replace(library)
    assert stacks_of(job.pid).stacks[0].own_frame() is None


@x86
def test_a_damaged_file_gives_a_shorter_stack(job, monkeypatch):
    program = build(job.sandbox / "solver", CHAIN, "-DSIZE=8", "-g")
    sound, real, chance, lengths = program.read_bytes(), unwind.open_mapped, random.Random(1), set()
    start(job, program)
    for trial in range(120):
        content = bytearray(sound[: chance.randrange(1024, len(sound))] if trial % 4 == 0 else sound)
        for _ in range(trial * 2):
            content[chance.randrange(1024, len(content))] = chance.randrange(256)
        (job.folder / "damaged").write_bytes(content)
        monkeypatch.setattr(
            unwind,
            "open_mapped",
            lambda *where: (
                parse_elf((job.folder / "damaged").open("rb")) if where[2].path == str(program) else real(*where)
            ),
        )
        (stack,) = stacks_of(job.pid).stacks
        lengths.add(len(stack.native))
    assert min(lengths) < max(lengths) == len(CALLS) + 4  # with pause, and three frames that start a program


@pytest.mark.parametrize(
    ("aliases", "name"),
    [
        (["__libc_read", "read", "__read"], "read"),
        (["solve.constprop.0"], "solve"),
        (["__grid_MOD_exchange_halo"], "grid::exchange_halo"),
        (["MAIN__._omp_fn.0"], "MAIN__"),
        (["_ZN3sim4swapIdEEvRSt5mutexT_"], "sim::swap"),
        (["_ZNK3sim4GridclEi"], "sim::Grid::operator()"),
        (["_ZN3sim4GridlsERKS0_"], "sim::Grid::operator<<"),
        (["_ZN12_GLOBAL__N_14stepEv"], "step"),
        (["_Z"], "_Z"),
    ],
)
def test_names(aliases, name):
    assert readable(aliases) == name


@pytest.mark.parametrize(
    ("path", "is_program", "origin"),
    [
        ("/var/lib/condor/execute/dir_1/solver", True, "own"),
        ("/home/ann/lib/libmodel.so.2", False, "own"),
        ("/home/ann/lib/libcalib.so", False, "own"),
        ("/usr/local/bin/solver", True, "own"),
        ("/opt/app/libmodel.so", False, "own"),
        ("/opt/intel/lib/libsvml.so", False, "system"),
        ("/usr/bin/lmp", True, "system"),
        ("/home/ann/julia-1.11/lib/julia/sys.so", False, "system"),
        ("/home/ann/openmpi/lib/libmpi.so.40.30.4", False, "system"),
        ("/home/ann/openmpi/lib/openmpi/mca_pml_ob1.so", False, "system"),
        ("/home/ann/.pyenv/versions/3.11.7/bin/python3.11", True, "system"),
        ("/home/ann/venv/lib/python3.12/site-packages/numpy/_core/_umath.so", False, "system"),
    ],
)
def test_whose_binary(path, is_program, origin):
    assert of_binary(path, is_program, "", "/opt/app") == origin


def test_a_conda_environment_is_installed_software(tmp_path):
    (tmp_path / "conda-meta").mkdir()
    assert of_binary("/bin2/samtools", True, str(tmp_path), "/") == "system"


@pytest.mark.parametrize(
    ("source", "origin"),
    [
        ("train.py", "own"),
        ("/usr/src/app/train.py", "own"),
        ("/home/ann/bin/train.py", "own"),
        ("/home/ann/env/bin/torchrun", "package"),
        ("/usr/lib/python3/dist-packages/mpi4py/run.py", "package"),
        ("/srv/env/lib/python3.13t/threading.py", "system"),
        ("/usr/lib64/python2.7/threading.py", "system"),
        ("<frozen importlib._bootstrap>", "system"),
    ],
)
def test_whose_python(source, origin):
    assert of_python("<module>", source, 5, innermost=False) == origin


def test_a_script_in_bin_is_the_jobs_own():
    assert of_python("train", "/usr/local/bin/train", 5, innermost=False) == "own"
