"""The job's CPU, wherever its processes have gone."""

import json
import os
import subprocess

import psutil
import pytest

from tests.support.cgroups import own_cgroup
from tests.support.jobs import Job, python
from tests.support.waiting import wait_for

BURN = "import os, signal, time\ndef burn(seconds):\n    while time.process_time() < seconds: pass\n"
CARELESS = f"""{BURN}
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
while True:
    os.fork() or (burn(0.1), os._exit(0))
    time.sleep(0.2)
"""
# Unlike a fork, this leaves no page fault in the parent.
SPAWNS = f"""{BURN}
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
print("begun", flush=True)
while True:
    os.posix_spawnp("sleep", ["sleep", "0.005"], os.environ)
    time.sleep(0.13)
"""
ONE_CHILD = f"""{BURN}
open("gate").read()
os.fork() or (burn(0.5), os._exit(0))
os.wait()
print("done", flush=True)
time.sleep(600)
"""


def pids_seen(watcher):
    return {row[0] for row in watcher.state()["execution"]["probes"]["processes"]["sample"]["processes"]}


def test_cpu_of_ended_children_is_counted(job):
    os.mkfifo(job.sandbox / "gate")
    job.start(python(ONE_CHILD))
    gate = wait_for(lambda: open(job.sandbox / "gate", "w"), "the job")  # noqa: SIM115
    watcher = job.watch(CpuTimeout="1h")
    watcher.tick()
    gate.close()
    job.wait_for_output("done")
    watcher.tick()
    window = watcher.state()["measurements"]["cpu_window"]
    times = psutil.Process(job.pid).cpu_times()
    assert window["amounts"][0] == pytest.approx(times.children_user + times.children_system, abs=0.05)
    assert watcher["RecentCpu"] == round(window["amounts"][0] / window["seconds"][0], 2) > 0


@pytest.mark.parametrize("escape", ["", "setsid", "env -i", "env -C / setsid", "env -i setsid"])
def test_orphan_is_found_and_a_neighbour_is_not(job, tmp_path_factory, escape):
    job.start(f"({escape} /bin/sleep 20 & echo $!); exec sleep 600").settle("sleep")
    neighbour = Job(tmp_path_factory.mktemp("neighbour")).start("(setsid sleep 20 &); exec sleep 600").settle("sleep")
    orphan = psutil.Process(int(job.stdout.read_text()))
    try:
        wait_for(lambda: orphan.name() == "sleep", "the orphan")
        watcher = job.watch()
        watcher.tick()
        assert pids_seen(watcher) == {job.pid, orphan.pid}
    finally:
        neighbour.close()
        orphan.kill()


def test_orphan_that_the_cheap_look_missed_is_found_before_a_verdict(job):
    job.start("(cd /; setsid sha256sum /dev/zero &); exec sleep 600").settle("sleep")
    watcher = job.watch(StallTimeout=0.3)
    watcher.tick()
    state = watcher.state()  # as if the pids had gone all the way round between two ticks
    sample = state["execution"]["probes"]["processes"]["sample"]
    sample["processes"] = [row for row in sample["processes"] if row[0] == job.pid]
    sample["threads"] = [row for row in sample["threads"] if row[0] == job.pid]
    (watcher.state_folder / "state.json").write_text(json.dumps(state))
    assert watcher.states_for(2) == {"ok"} and len(pids_seen(watcher)) == 2


def test_cpu_is_unknown_where_children_cannot_be_accounted(job):
    watcher = job.start(python(CARELESS)).watch(CpuTimeout=0.5)
    watcher.interval = 0.5
    watcher.until_state("unknown")
    assert watcher.states_for(1.5) == {"unknown"} and "SIGCHLD" in watcher["Problem"] and watcher["RecentCpu"] is None


def test_poll_loop_that_ignores_sigchld_is_still_caught(job):
    job.start(python(BURN + "signal.signal(signal.SIGCHLD, signal.SIG_IGN)\nwhile True: time.sleep(0.1)"))
    assert job.watch(StallTimeout=1).until_state("stuck")["Rule"] == "stall"


def test_own_cgroup_accounts_for_them_unless_it_is_shared(job):
    with own_cgroup() as cgroup:
        enter = ["sh", "-c", f'echo $$ > {cgroup}/cgroup.procs; exec "$@"', "sh"]
        watcher = job.start(python(CARELESS), through=enter).watch(CpuTimeout=2)
        try:
            watcher.until(lambda: (watcher["RecentCpu"] or 0) > 0.1)
            assert watcher.states_for(2.5) == {"ok"} and watcher["Problem"] is None
            with subprocess.Popen([*enter, "cat"], stdin=subprocess.PIPE) as stranger:
                watcher.until_state("unknown")
                assert stranger.pid not in pids_seen(watcher)
        finally:
            job.kill()


def test_starved_thread_is_alive(job):
    core = str(min(os.sched_getaffinity(0)))
    with subprocess.Popen(["taskset", "-c", core, "sha256sum", "/dev/zero"]) as hog:
        try:
            job.start(["taskset", "-c", core, "chrt", "--idle", "0", "sha256sum", "/dev/zero"])
            assert job.watch(StallTimeout=0.5, SyscallTimeout=0.5).states_for(1.5) == {"ok"}
        finally:
            hog.kill()


def test_brief_children_that_nobody_waits_for_are_seen_before_a_verdict(job):
    watcher = job.start(python(SPAWNS)).wait_for_output("begun").watch(StallTimeout=1)
    assert "stuck" not in watcher.states_for(6)
