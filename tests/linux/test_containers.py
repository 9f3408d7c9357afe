"""Finding a Docker job's container, with real namespaces. The test's own root process stands in for the engine."""

import os
import subprocess
import sys

import pytest

from tests.support import Unavailable
from tests.support.jobs import UNPRIVILEGED, Job

HANGS = "import threading\nprint('begun', flush=True)\nthreading.Event().wait()\n"
WORKS = "import time\nprint('begun', flush=True)\nwhile True: open('/mnt/beat', 'a').write('.'); time.sleep(0.1)\n"


@pytest.fixture
def docker(tmp_path):
    """Starts a job whose JobPid is a mere client, and so many containers with its sandbox at /srv."""
    if os.geteuid():
        raise Unavailable("a container's parent must be root's")
    jobs, engines = [], []

    def start(script, containers=1):
        job = Job(tmp_path / str(len(jobs)))
        job.sandbox = job.sandbox.rename(job.folder / f"dir_{len(jobs)}")
        job.stdout, job.stderr = job.sandbox / job.stdout.name, job.sandbox / job.stderr.name
        job.start_idle().ad.update(Iwd=job.sandbox, WantDockerImage=True, WantContainer=True)
        jobs.append(job)
        (job.sandbox / "train.py").write_text(script)
        inside = f'mount --bind {job.sandbox} /srv; mount -t tmpfs none /mnt; cd /srv; exec "$@" >> _condor_stdout'
        unshare = ["unshare", "--mount", "--pid", "--net", "--fork", "--kill-child", "sh", "-ec", inside, "sh"]
        engines.extend(
            subprocess.Popen([*unshare, *UNPRIVILEGED, sys.executable, "train.py"]) for _ in range(containers)
        )
        job.ad["WantDocker"] = containers != 1 or None
        return job.wait_for_output("begun\n" * containers)

    yield start
    for engine in engines:
        engine.kill()
        engine.wait()
    for job in jobs:
        job.close()


def test_two_jobs_of_one_user_get_the_right_verdict_each(docker):
    hung, healthy = docker(HANGS), docker(WORKS)
    assert hung.watch(Timeout=1).until_state("stuck")["Where"] == "train.py:3 in <module>"
    assert healthy.watch(Timeout=1, Files="/mnt/beat", FileTimeout=1).states_for(3) == {"ok"}


def test_a_process_of_the_host_in_the_sandbox_hides_no_hang(docker):
    hung = docker(HANGS)
    with subprocess.Popen([*UNPRIVILEGED, "sleep", "600"], cwd=hung.sandbox) as visitor:
        try:
            assert hung.watch(Timeout=1).until_state("stuck")["Where"] == "train.py:3 in <module>"
        finally:
            visitor.kill()


@pytest.mark.parametrize("containers", [0, 2])
def test_in_any_doubt_the_job_is_unknown(docker, containers):
    docker(HANGS)
    assert docker(HANGS, containers).watch(Timeout=0.3).states_for(1) == {"unknown"}
