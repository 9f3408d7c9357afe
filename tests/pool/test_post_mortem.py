"""A held job's post-mortem comes home as a file, if it asks for that."""

import re
import stat

import pytest

from condor_watchdog.diagnosis.post_mortem import file_name, first_line
from tests.pool import image
from tests.pool.pool import Pool
from tests.support import Unavailable
from tests.support.stacks import CHAIN

pytestmark = pytest.mark.pool
HOLD = "WatchdogStallTimeout = 6\nWatchdogAction = hold\n"
ASKED = HOLD + "WatchdogPostMortem = true\n"
WITH_SCRIPT = "transfer_input_files = train.py\n"
CONTAINER = "container_image = /srv/image/\ntransfer_container = false\n"
CONFIG = f"""
SINGULARITY = {image.APPTAINER}/bin/apptainer
SINGULARITY_TARGET_DIR = /srv
SINGULARITY_BIND_EXPR = "/usr"
use FEATURE : StaticSlots
NUM_CPUS = 10
DedicatedScheduler = "DedicatedScheduler@$(FULL_HOSTNAME)"
STARTD_ATTRS = $(STARTD_ATTRS) DedicatedScheduler
"""
TRAIN = """import sys, threading
def all_reduce():
    threading.Event().wait()
for step in range(3): print("private", "step", step, flush=True)
print("private", "warning", file=sys.stderr, flush=True)
all_reduce()
"""
PYTHON = "exec /usr/bin/python3 train.py --patient=$((4700 + 11))"
WHERE = "train.py:3 in all_reduce"


def prepare(pool):
    """A container whose own program is nowhere outside it."""
    if pool.path(image.APPTAINER).exists():
        pool.write("/srv/solver.c", CHAIN)
        pool.root(
            "set -e; mkdir -p /srv/root; cd /srv/root; mkdir bin srv usr app; cp /usr/bin/busybox bin\n"
            "chroot . /bin/busybox --install /bin; ln -s usr/lib lib; ln -s usr/lib64 lib64\n"
            "cc -g -DSIZE=8 -o app/solver ../solver.c\n"
            f"{image.APPTAINER}/bin/apptainer build --sandbox /srv/image /srv/root; chmod -R a+rX /srv/image"
        )


@pytest.fixture(scope="module")
def pool():
    with Pool(("execute", "access"), CONFIG, prepare) as pool:
        yield pool


@pytest.fixture(scope="module")
def jobs(pool):
    script = {"train.py": TRAIN}
    # It starts on hold, so that a link can take the post-mortem's name first.
    linked = pool.submit("sleep 600", ASKED + "hold = true")
    pool.user(f"echo results > precious; ln -s precious {file_name(linked.cluster, 0)}", linked.folder)
    pool.user(f"condor_release {linked.id}")
    linked.running()
    return {
        "linked": linked,
        "plain": pool.submit(PYTHON, ASKED + WITH_SCRIPT, script),
        "unasked": pool.submit(PYTHON, HOLD + WITH_SCRIPT, script),
        "refused": pool.submit("sleep 600", ASKED + "+WantIOProxy = false"),
        "python in a container": pool.submit(PYTHON, ASKED + WITH_SCRIPT + CONTAINER, script),
        "c in a container": pool.submit("exec /app/solver", ASKED + CONTAINER),
        "parallel": pool.submit(PYTHON, ASKED + WITH_SCRIPT + "universe = parallel\nmachine_count = 2", script),
    }


def post_mortem(job):
    status = job.pool.path(f"{job.folder}/{file_name(job.cluster, 0)}").lstat()
    assert status.st_mode == stat.S_IFREG | 0o600 and status.st_uid == job.pool.path(job.folder).stat().st_uid
    return job.read(file_name(job.cluster, 0))


def test_it_has_what_the_ad_must_not(jobs):
    job = jobs["plain"]
    ad, text = job.held(), post_mortem(job)
    assert ad["ChirpWatchdogWhere"] == WHERE and f": at {WHERE}, python3 " in ad["HoldReason"]
    assert text.startswith(first_line(job.cluster, 0, ad["JobCurrentStartDate"]) + "\n")
    assert re.search(r"\* all_reduce  /\S+/train\.py:3\n", text)
    for private in ("private step 2", "private warning", "--patient=4711"):
        assert private in text and private not in str(ad) + job.events()
    assert "private step 2" in job.copy()["stdout"]


def test_a_job_that_has_not_asked_gets_its_line_and_no_file_beside_its_copy(jobs):
    job = jobs["unasked"]
    assert job.held()["ChirpWatchdogWhere"] == WHERE and file_name(job.cluster, 0) not in job.files()


def test_it_is_not_written_through_a_link(jobs):
    job = jobs["linked"]
    job.held()
    assert "sleep 600" in post_mortem(job) and job.read("precious") == "results\n"


def test_a_refusal_costs_a_problem_and_not_the_verdict(jobs):
    job = jobs["refused"]
    assert "needs WantIOProxy" in job.held()["ChirpWatchdogProblem"] and file_name(job.cluster, 0) not in job.files()


@pytest.mark.parametrize(("language", "where"), [("python", WHERE), ("c", "solver.c:5 in exchange_halo")])
def test_stacks_are_read_inside_apptainer(pool, jobs, language, where):
    if not pool.path(image.APPTAINER).exists():
        raise Unavailable("Apptainer comes from conda-forge, which needs micromamba")
    job = jobs[f"{language} in a container"]
    assert job.held()["ChirpWatchdogWhere"] == where and f"Where:  {where}\n" in post_mortem(job)


def test_a_parallel_job_is_told_which_nodes_it_covers(jobs):
    job = jobs["parallel"]
    assert job.held()["ChirpWatchdogWhere"] == WHERE
    assert "covers node 0 of 2" in post_mortem(job) and f"node 1: at {WHERE}" in post_mortem(job)
    assert "private step 2" in job.copy()["stdout"]
