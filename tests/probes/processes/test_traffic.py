"""Which of a job's writes, waits and neighbours count as its life."""

import socket
import threading

import pytest

from tests.support.cgroups import own_cgroup
from tests.support.jobs import python

MANY = "import os, resource, time\nresource.setrlimit(resource.RLIMIT_NOFILE, (4000, 4000))\n"


@pytest.mark.parametrize(
    "loop",
    [
        'until [ "$(cat flag 2>&1 | wc -l)" = 7 ]; do sleep 1; done',
        "until ls flag > /dev/null 2>&1; do sleep 1; done",
        python("import os, time\nr, w = os.pipe()\nwhile 1: os.write(w, b'x'); os.read(r, 1); time.sleep(0.3)"),
    ],
)
def test_writes_that_reach_no_file_are_no_life(job, loop):
    assert job.start(loop).watch(StallTimeout=3).until_state("stuck")["Rule"] == "stall"


def test_connections_of_others_are_not_the_jobs(job):
    done = threading.Event()

    def talk():
        with socket.create_server(("127.0.0.1", 0)) as server:
            while not done.wait(0.03):
                with socket.create_connection(server.getsockname()) as client, server.accept()[0] as accepted:
                    client.sendall(bytes(9000))
                    accepted.recv(9000, socket.MSG_WAITALL)

    neighbour = threading.Thread(target=talk)
    neighbour.start()
    try:
        job.start(python("import time\nwhile True: time.sleep(0.3)")).watch(StallTimeout=1).until_state("stuck")
    finally:
        done.set()
        neighbour.join()


def test_frozen_cgroup_is_paused(job):
    with own_cgroup() as cgroup:
        try:
            job.start_idle(["sh", "-c", f'echo $$ > {cgroup}/cgroup.procs; exec "$@"', "sh"])
            watcher = job.watch(StallTimeout=0.3, SyscallTimeout=0.3).until_state("stuck")
            with open(f"{cgroup}/cgroup.freeze", "w") as switch:
                switch.write("1")
            assert watcher.until_state("paused").states_for(0.6) == {"paused"}
        finally:
            job.kill()


def test_a_program_that_only_shares_a_runtimes_name_counts(job):
    job.start('cp "$(command -v bash)" starter; exec ./starter -c "while true; do sleep 0.1; done"').settle("sleep")
    assert job.watch(SyscallTimeout=0.5).states_for(1.5) == {"ok"}


def test_more_open_files_than_the_limit_is_a_problem(job):
    job.start(
        python(MANY + "held = [open(str(n), 'w') for n in range(2100)]\nprint('open', flush=True)\ntime.sleep(600)")
    )
    watcher = job.wait_for_output("open").watch(StallTimeout=0.3).until_state("stuck")
    assert "more than 2000 files open for writing" in watcher["Problem"]


def test_more_entries_in_scratch_than_the_limit_is_a_problem(job):
    for number in range(10_001):
        (job.sandbox / str(number)).touch()
    assert "10000 entries" in job.start_idle().watch(StallTimeout="1h").tick()["Problem"]
