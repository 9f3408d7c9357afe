"""Jobs that burn CPU on waiting or on collecting garbage, and the healthy ones that look like them."""

import os
import shutil

from tests.support import Unavailable

from .rows import ONE_TIMEOUT, TIMEOUT, Case, Row
from .staging import Stage

NEEDS = {
    "openmpi": ("mpirun.openmpi", "mpicc.openmpi"),
    "openmpi-tcp": ("mpirun.openmpi", "mpicc.openmpi"),
    "mpich": ("mpirun.mpich", "mpicc.mpich"),
    "mpi4py": ("mpirun.openmpi", "/usr/lib/python3/dist-packages/mpi4py"),
    "lammps": ("mpirun.openmpi", "lmp"),
    "jvm.sh": ("javac",),
    "openmp.sh": ("gfortran",),
}


def require(command):
    for needed in (each for word in command.split() for each in NEEDS.get(word, ())):
        if not (shutil.which(needed) or os.path.isdir(needed)):
            raise Unavailable(f"this needs {needed}")


class Begun(Stage):
    """The time that it takes to compile and to start is none of the row's."""

    def command(self, text, build_folder):
        require(text)

    def after_start(self):
        self.job.wait_for_output("begun", 120)


def hung(command, reason):
    return Case(command, {"spin": ONE_TIMEOUT}, reason, Begun)


def fine(command, staging=Begun):
    return Case(command, {"timeout": ONE_TIMEOUT}, staging=staging)


def spin(*ranks):
    """Each is named once, and spins."""
    return "^" + "".join(
        rf"(?!.*rank {rank} .*rank {rank} )(?=.*rank {rank} \(pid \d+\)(,? (and )?rank \d \(pid \d+\))* spin)"
        for rank in ranks
    )


def mpi_hangs(program, failure, counts=(2, 4)):
    for count in counts:
        yield hung(f"mpi.sh {program} {count} all_receive", spin(*range(count)))
        yield hung(f"mpi.sh {program} {count} mismatch", spin(*range(count)))
        yield hung(f"mpi.sh {program} {count} {failure}", spin(*range(1, count)))


def mpi_work(*modes, programs=("openmpi", "mpich")):
    return [fine(f"mpi.sh {program} {count} {mode}") for mode in modes for program in programs for count in (2, 4)]


def slow(kind, *cases):
    return Row(kind, *cases, third_party=True, slow=True)


RARELY = f"broadcasts {0.8 * TIMEOUT:g}"  # one message in each window
STUCK = [
    Row("Open MPI: both ranks receive", hung("mpi.sh openmpi 2 all_receive", spin(0, 1)), third_party=True),
    slow("Open MPI: receives, collectives or the end do not match", *mpi_hangs("openmpi", "one_leaves")),
    slow("MPICH: receives, collectives or the end do not match", *mpi_hangs("mpich", "one_leaves")),
    slow("mpi4py: calls do not match, or a rank raises an exception", *mpi_hangs("mpi4py", "one_raises")),
    slow(
        "MPI: ranks wait over TCP, in a second thread, or for one that sleeps",
        hung("mpi.sh openmpi-tcp 2 all_receive", spin(0, 1)),
        hung("mpi.sh openmpi 2 thread_receives", spin(0, 1)),
        hung("mpi.sh mpich 2 thread_receives", spin(0, 1)),
        hung("mpi.sh openmpi 2 one_sleeps", rf"^(?=.*rank 0 \(pid \d+\) sleeps){spin(1)}"),
    ),
    slow("MPI: ranks wait under a wrapper's heartbeat", hung("heartbeat_beside.sh openmpi 2 all_receive", spin(0, 1))),
    slow(
        "LAMMPS: one rank is stopped",
        hung("stops_a_rank.sh lammps 2", rf"(?=.*rank 1 \(pid \d+\) is stopped){spin(0)}"),
        hung("stops_a_rank.sh lammps 4", rf"(?=.*rank 1 \(pid \d+\) is stopped){spin(0, 2, 3)}"),
    ),
    Row(
        "Every busy thread spins inside the OpenMP runtime",
        *(
            hung(f"openmp.sh {runtime} critical", r"waiting in OpenMP .*pid {pid}, at critical_section\.f90:\d+")
            for runtime in ("gnu", "llvm")
        ),
    ),
    Row("A JVM only collects garbage", hung("jvm.sh Serial", r"garbage collection .*pid {pid}"), third_party=True),
    slow(
        "A JVM only collects garbage, with several threads",
        *(hung(f"jvm.sh {collector}", r"garbage collection .*pid {pid}") for collector in ("Parallel", "G1")),
    ),
]

HEALTHY = [
    Row("Open MPI: one message in each timeout", fine(f"mpi.sh openmpi 2 {RARELY}"), third_party=True),
    slow("MPI: one rank computes silently", *mpi_work("one_computes")),
    slow("MPI: a ping-pong", *mpi_work("ping_pong"), fine("mpi.sh openmpi-tcp 2 ping_pong")),
    slow("MPI: a loop of reductions of constant data", *mpi_work("allreduce", programs=("openmpi", "mpich", "mpi4py"))),
    slow(
        "MPI: ranks serve broadcasts, and keep no count",
        *mpi_work("broadcasts 0.01", RARELY, programs=("openmpi", "mpich", "mpi4py")),
        fine(f"mpi.sh openmpi-tcp 2 {RARELY}"),
    ),
    slow("MPI: work inside the library, or between tests", *mpi_work("reduces", "tests")),
    slow("MPI: a helper works at 1% of a core", *mpi_work("helper_thread", "helper_process")),
    slow("MPI: one rank writes a checkpoint slowly", *mpi_work("checkpoint")),
    slow("LAMMPS runs silently", fine("mpi.sh lammps 2"), fine("mpi.sh lammps 4")),
    Row("One process writes a checkpoint slowly while another spins", fine("slow_checkpoint.py", "")),
    Row(
        "An OpenMP team spins between short regions, or while one thread works",
        *(fine(f"openmp.sh {it} {mode}") for it in ("gnu", "llvm") for mode in ("regions", "one_works", "one_naps")),
    ),
    Row("A silent loop with a tiny state", fine("tiny_loop.c", ""), fine("tiny_loop.py", "")),
    Row("A JVM allocates heavily and gets on", fine("jvm.sh Serial room"), third_party=True),
    slow("The same JVM, with several collector threads", fine("jvm.sh Parallel room"), fine("jvm.sh G1 room")),
]
