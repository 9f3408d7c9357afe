"""What only a stock machine has: systemd, cgroup v2's controllers, Docker, podman, NFS and Yama.

The tests run in this order, since some stop the NFS server or change a sysctl.
"""

import re

import pytest

from tests.pool.pool import HELD, HOME, RUNNING
from tests.support.waiting import wait_for

from .guest import Guest

TIMEOUT = "WatchdogTimeout = 60s\n"
HOLD = TIMEOUT + "WatchdogAction = hold\n"
TRAIN = """import _thread, sys, time
def all_reduce():
    lock = _thread.allocate_lock(); lock.acquire(); lock.acquire()
open("partial", "w").write("half")
print("begun", flush=True)
while sys.argv[1] == "works":
    open("/tmp/beat", "a").write(str(time.time())); time.sleep(10)
all_reduce()
"""
SCRIPT = {"train.py": TRAIN}
WHERE = "train.py:3 in all_reduce"
WITH_SCRIPT = "transfer_input_files = train.py\n"
INSIDE = "WatchdogFiles = /tmp/beat\nWatchdogFileTimeout = 100s\n"
ON_NFS = f"""import os, sys, time
table = os.open("/data/table", os.O_RDONLY | os.O_DIRECT)
new = os.open("/data/new", os.O_WRONLY | os.O_CREAT | os.O_SYNC)
calls = dict(read=lambda: os.read(table, 4096), write=lambda: os.write(new, b"x"), stat=lambda: os.stat("/data/other"))
open("{HOME}/open-" + sys.argv[1], "w")
while not os.path.exists("{HOME}/go"):
    print(time.monotonic(), flush=True); time.sleep(3)
calls[sys.argv[1]]()
"""
PODMAN = f"""export HOME={HOME} XDG_RUNTIME_DIR={HOME}/run PATH=/usr/bin
podman run --rm --network none -v "$PWD":/work -w /work tree python3 train.py """


@pytest.fixture(scope="module")
def guest():
    with Guest() as guest:
        yield guest


def assert_healthy(job, seconds=150):
    began = job.wait(lambda ad: ad.get("ChirpWatchdogState") == "ok", "a first verdict")["ServerTime"]
    ad = job.wait(lambda ad: ad["ServerTime"] > began + seconds or ad["JobStatus"] != RUNNING, "two timeouts")
    assert (ad["JobStatus"], ad["ChirpWatchdogState"], ad["ChirpWatchdogEpisodes"]) == (RUNNING, "ok", 0), ad.get(
        "ChirpWatchdogProblem"
    )
    job.pool.user(f"condor_rm {job.id}")
    return ad


def assert_hung_in_python(job):
    ad = job.held()
    assert (ad["HoldReasonSubCode"], ad["ChirpWatchdogWhere"]) == (7005, WHERE)
    copy = job.copy()
    assert (copy["stdout"], copy["files/partial"]) == ("begun\n", "half") and WHERE in copy["post-mortem.txt"]


def test_two_docker_jobs_of_one_user_get_the_right_verdict_each(guest):
    hung = guest.submit(
        "exec python3 train.py hangs",
        HOLD + WITH_SCRIPT + "universe = docker\ndocker_image = tree",
        SCRIPT,
    )
    healthy = guest.submit(
        "exec python3 train.py works", HOLD + WITH_SCRIPT + INSIDE + "container_image = docker://tree", SCRIPT
    )
    healthy.running()
    assert assert_healthy(healthy)["ChirpWatchdogFileMtime"]
    assert_hung_in_python(hung)


def test_podman(guest):
    guest.user(f"mkdir -m 700 run; HOME={HOME} XDG_RUNTIME_DIR={HOME}/run podman import /srv/tree.tar tree")
    hung = guest.submit(PODMAN + "hangs", HOLD + WITH_SCRIPT + "request_memory = 512", SCRIPT)
    healthy = guest.submit(
        PODMAN + "works", HOLD + WITH_SCRIPT + INSIDE + "WatchdogGrace = 60s\nrequest_memory = 512", SCRIPT
    )
    assert assert_healthy(healthy)["ChirpWatchdogFileMtime"]
    assert_hung_in_python(hung)


def test_slow_nfs_is_healthy_while_memory_is_limited_and_a_suspension_is_a_pause(guest):
    guest.root("mount -t nfs -o hard,vers=4.2 127.0.0.1:/ /data; head -c 1000000 /dev/zero > /export/table")
    guest.root(
        "tc qdisc add dev lo root handle 1: prio; tc qdisc add dev lo parent 1:3 netem delay 4s\n"
        "tc filter add dev lo parent 1: protocol ip u32 match ip dport 2049 0xffff flowid 1:3"
    )
    lookups = guest.submit("exec python3 -c 'import os\nfor n in range(9999): os.path.exists(f\"/data/{n}\")'", HOLD)
    greedy = guest.submit("exec python3 -c 'a = b\"x\" * 400_000_000'", TIMEOUT + "request_memory = 128")
    sleeper = guest.submit("exec sleep 9999", "WatchdogTimeout = 1h")
    sleeper.wait(lambda ad: ad.get("ChirpWatchdogState") == "ok", "a first verdict")
    guest.user(f"condor_suspend {sleeper.id}")
    assert_healthy(lookups)
    guest.root("tc qdisc del dev lo root")
    assert greedy.wait(lambda ad: ad["JobStatus"] == HELD, "the limit")["HoldReasonCode"] == 34
    sleeper.wait(lambda ad: ad.get("ChirpWatchdogState") == "paused", "the pause")
    guest.user(f"condor_rm {sleeper.id}")


def test_jobs_on_a_stopped_nfs_server_are_stuck_and_name_the_mount(guest):
    jobs = [
        guest.submit(f"exec python3 job.py {call}", HOLD + "transfer_input_files = job.py", {"job.py": ON_NFS})
        for call in ("read", "write", "stat")
    ]
    wait_for(lambda: len(guest.user("ls open*", check=False).stdout.split()) == len(jobs), "the jobs' files", 600, 5)
    guest.root(f"systemctl stop nfs-server; touch {HOME}/go")
    for job in jobs:
        ad = job.wait(lambda ad: ad.get("ChirpWatchdogState") == "stuck", "the verdict")
        assert "the mount /data (nfs4)" in ad["ChirpWatchdogReason"]
        copy = job.copy()
        assert copy["stdout"] and "/data" in copy["post-mortem.txt"] and "contents.txt" in copy
        ad = job.wait(lambda ad: ad.get("ChirpWatchdogCause"), "the starter's next update")
        assert ad["ChirpWatchdogCause"] == "dead mount"
    wait_for(lambda: "/data" in guest.root("condor_status -af WatchdogDeadMounts").stdout, "the node's check", 600, 10)
    guest.root("systemctl start nfs-server")
    for job in jobs:
        job.wait(lambda ad: ad["JobStatus"] == HELD, "the hold")


def test_under_yama_verdicts_stay_and_say_what_is_denied(guest):
    guest.root("sysctl kernel.yama.ptrace_scope=1")
    hung = guest.submit("exec python3 train.py hangs", HOLD + WITH_SCRIPT, SCRIPT)
    healthy = guest.submit("exec python3 train.py works", HOLD + WITH_SCRIPT, SCRIPT)
    tried = guest.user("condor_watchdog run --timeout 10s --kill -- python3 train.py hangs", hung.folder, check=False)
    assert tried.returncode == 124 and WHERE in tried.stderr
    assert_healthy(healthy)
    ad = hung.held()
    assert ad["HoldReasonSubCode"] == 7005 and "kernel.yama.ptrace_scope is 1" in ad["ChirpWatchdogProblem"]
    assert re.search(r"Problem: +The job's stacks were denied", guest.user(f"condor_watchdog why {hung.id}").stdout)
