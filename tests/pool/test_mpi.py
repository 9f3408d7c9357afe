"""Open MPI on the pool: ranks that wait for each other are held, and ranks that work are not."""

import re

import pytest

from tests.pool.pool import Pool, ended_well
from tests.support import PROJECT

pytestmark = pytest.mark.pool
FILES = {name: (PROJECT / "tests/scenarios/programs" / name).read_text() for name in ("mpi.sh", "mpi_ranks.c")}
COMMANDS = f"transfer_input_files = {', '.join(FILES)}\nWatchdogTimeout = 8\nWatchdogAction = hold\n"


@pytest.fixture(scope="module")
def jobs():
    scripts = {
        "hung": "exec bash mpi.sh openmpi 2 mismatch",
        "healthy": "timeout 40 bash mpi.sh openmpi 2 broadcasts 2; test $? = 124",
    }
    with Pool(("execute", "access")) as pool:
        yield {name: pool.submit(script, COMMANDS, FILES) for name, script in scripts.items()}


def test_mismatched_collectives_are_held(jobs):
    ad = jobs["hung"].held()
    assert (ad["ChirpWatchdogRule"], ad["HoldReasonSubCode"]) == ("spin", 7010)
    assert re.search(
        r"rank 0 \(pid \d+\) spins in MPI_Bcast .*, rank 1 \(pid \d+\) spins in MPI_Allreduce", ad["HoldReason"]
    )


def test_rank_that_serves_broadcasts_runs_to_its_end(jobs):
    assert ended_well(jobs["healthy"].completed())
    assert jobs["healthy"].read("out") == "begun\n"
