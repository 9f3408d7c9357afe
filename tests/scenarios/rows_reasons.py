"""Stuck jobs whose reason must lead to the cause: the user's own line, and what stands behind the wait."""

import importlib.util
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

from tests.support import Unavailable
from tests.support.controllers import own_controller
from tests.support.mounts import Namespace

from .rows import CPU, LOOP, ONE_TIMEOUT, STALL, Case, Row, progress
from .rows_spin import Begun
from .staging import Stage

STALLED = {"stall": STALL}
PID = r"\(pid \d+\)"


def at(name, function, text):
    """A pattern for the line of a program that has this text."""
    lines = (Path(__file__).parent / "programs" / name).read_text().split("\n")
    (number,) = (number for number, line in enumerate(lines, 1) if text in line)
    return re.escape(f"{name}:{number} in {function}")


def case(command, where, reason, settings=STALLED, staging="", **results):
    """`Where` is in the reason too, ahead of the rest."""
    return Case(command, settings, f"at {where}.*{reason}", staging, {"Where": f"^{where}$", **results})


def needing(name):
    class WithPackage(Stage):
        def command(self, text, build_folder):
            if not (shutil.which(name) or importlib.util.find_spec(name)):
                raise Unavailable(f"{text} needs {name}")

    return WithPackage


def ranks(command, *calls):
    """Each call is what the reason says of the rank of that number."""
    reason = ", ".join(rf"rank {rank} {PID} (spins|sleeps) {call}" for rank, call in enumerate(calls))
    return Case(f"mpi.sh {command}", {"spin": ONE_TIMEOUT}, f": {reason}", Begun, {"Where": r"\w in [\w<]"})


class SmallDisk(Stage):
    def __init__(self, job):
        super().__init__(job)
        self.namespace, self.words["disk"] = Namespace(), job.folder / "disk"
        self.namespace.run(f"mkdir {self.words['disk']}; mount -t tmpfs -o size=1m none {self.words['disk']}")
        self.through = self.namespace.enter(job.sandbox)

    def close(self):
        self.namespace.close()


class Throttled(Stage):
    def __init__(self, job):
        super().__init__(job)
        self.cleanup = ExitStack()
        limits = {"cpu.max": "2000 100000"}, {"cpu.cfs_quota_us": "2000"}
        self.through = self.cleanup.enter_context(own_controller("cpu", *limits))

    def close(self):
        self.job.kill()
        self.cleanup.close()


STUCK = [
    Row(
        "Python polls for a stale lock file",
        case("stale_lock_file.py", at("stale_lock_file.py", "wait_for_baton", "sleep"), "is polling"),
    ),
    Row(
        "A worker was forked while a lock was held",
        case("forked_with_lock.py", at("forked_with_lock.py", "load_item", "acquire"), r"\(pid (?!{pid})\d+\) waits"),
    ),
    Row(
        "The same in a PyTorch DataLoader",
        case("torch_loader.py", at("torch_loader.py", "__getitem__", "acquire"), "", staging=needing("torch")),
        third_party=True,
        slow=True,
    ),
    Row(
        "A multiprocessing worker was killed",
        case("killed_worker.py", at("killed_worker.py", "<module>", "pool.map"), r"\(pid {pid}\) waits"),
        case("unnoticed_death.py", at("unnoticed_death.py", "collect", "get()"), f"{PID} was killed by SIGKILL"),
    ),
    Row(
        "A joblib worker was killed",
        case("joblib_killed.py", at("joblib_killed.py", "search", "Parallel(2"), "", staging=needing("joblib")),
        third_party=True,
        slow=True,
    ),
    Row(
        "C or Fortran threads deadlock",
        case("deadlock.c", "work in deadlock", r"a deadlock: the main thread and thread \d+ wait for each other"),
        case("halo.sh", at("halo.f90", "grid::exchange_halo", "1 - me"), "futex", staging=needing("gfortran")),
    ),
    Row(
        "Two processes wait for each other's word",
        *(
            case(
                f"socket_circle.py {family}",
                at("socket_circle.py", "<module>", "recv"),
                rf"held by \S+ \S+\.py {PID}.* this is a deadlock: "
                rf"\S+ \S+\.py \(pid {{pid}}\) and \S+ \S+\.py {PID} wait",
            )
            for family in ("tcp", "unix")
        ),
    ),
    Row(
        "A JVM thread blocks in a read",
        Case(
            "BlockedRead.java",
            STALLED,
            r'thread "seeder" of java \(pid {pid}\) waits for input from /.*/random',
            results={"Syscall": r"^read\(\d+</.*/random>"},
        ),
    ),
    Row(
        "Java threads deadlock, or main has thrown",
        Case("JvmDeadlock.java", STALLED, 'threads "main" and "Thread-0" are all blocked on monitors'),
        Case("MainThrew.java", STALLED, 'main has ended, .*: "pool-1-thread-1"; the log ends with a traceback'),
    ),
    Row(
        "Two ranks under torchrun wait for each other",
        case(
            "torch_ranks.py",
            at("torch_ranks.py", "fetch_weights", "src=1"),
            f"rank 0 {PID} is at {at('torch_ranks.py', 'fetch_weights', 'src=1')}, "
            f"rank 1 {PID} is at {at('torch_ranks.py', 'fetch_gradients', 'src=0')}",
            staging=needing("torch"),
        ),
        third_party=True,
        slow=True,
    ),
    Row(
        "sqlite3 retries a locked database",
        case(
            "locked_database.py",
            at("locked_database.py", "store", "create table"),
            r"it has /.*/runs\.db open, which \S+ \S+\.py \(pid (?!{pid})\d+\) has locked",
        ),
    ),
    Row(
        "Writes fail on a full disk, and are retried",
        Case("full_disk.py {disk}/shard", STALLED, "is polling.* no space left for {disk}/shard", SmallDisk),
        Case("full_disk.py /dev/full", STALLED, "is polling.* no space left for /dev/full"),
    ),
    Row(
        "A thread printed a traceback, and the rest wait",
        case(
            "thread_died.py",
            at("thread_died.py", "<module>", "results.get"),
            r"the log ends with a traceback \(_condor_stderr\)$",
            Evidence="^(?!.*4711)",
        ),
    ),
    Row(
        "Progress stands, and one rank is stopped",
        Case("stopped_rank.sh", {"progress": progress(r"step (\d+)")}, rf"stood at 7 .* {PID} is stopped by a signal"),
    ),
    Row(
        "One thread of several spins on sched_yield",
        Case(
            "yielding_thread.c",
            {"loop": LOOP},
            r"\(pid {pid}\) repeats sched_yield\(\) = 0$",
            results={"Syscall": r"^sched_yield\(\)$", "Evidence": r"^yielding_thread {pid} R sched_yield\(\)$"},
        ),
    ),
    Row(
        "A busy loop that its cgroup throttles",
        Case(
            "silent_compute.c", {"cpu": CPU}, r"\(pid {pid}\) is ready to run, .* throttles it to 0.02 cores", Throttled
        ),
    ),
    Row(
        "Open MPI: each rank is in another collective",
        ranks("openmpi 2 mismatch", "in MPI_Bcast at main in ranks", "in MPI_Allreduce at main in ranks"),
        third_party=True,
    ),
    Row(
        "MPICH and mpi4py: one rank has left, and the other receives",
        ranks("mpich 2 one_leaves", "in MPI_Finalize at main in ranks", "in MPI_Recv at receive in ranks"),
        ranks(
            "mpi4py 2 one_raises",
            "in MPI_Finalize",
            f"in MPI_Mprobe at {at('mpi_ranks.py', '<module>', 'source=0')}; the log ends with a traceback",
        ),
        third_party=True,
        slow=True,
    ),
]
