"""Whose job a pid is, and what is left of root afterwards. Copies of the shell stand in for the daemons."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from condor_watchdog.linux.procfs import Proc
from condor_watchdog.sweep.privileges import find_owner
from condor_watchdog.sweep.startd import Slot
from tests.support import Unavailable
from tests.support.waiting import wait_for

UID, GID, GROUP = 61001, 61002, 61003
AS_USER = f"setpriv --reuid={UID} --regid={GID} --groups={GROUP}"
BECOME = """
import ctypes, json, os, sys
from condor_watchdog.condor.chirp import Starter
from condor_watchdog.linux.procfs import Proc
from condor_watchdog.sweep.privileges import Owner, become
secret = os.open(sys.executable, os.O_RDONLY)
report = os.dup2(1, 900)
keep, os.closerange = os.closerange, lambda low, high: (keep(low, report), keep(report + 1, high))
starter, *rest = json.loads(sys.argv[1])
become(Proc(), Owner(Starter(Proc(), starter), *rest))
descriptors = {number: link for number, link in Proc().descriptors(os.getpid()).items() if link and number != report}
dumpable = ctypes.CDLL(None).prctl(3, 0, 0, 0, 0)
facts = [os.getresuid(), os.getresgid(), os.getgroups(), dict(os.environ), descriptors, dumpable, os.listdir("/mnt")]
os.write(report, json.dumps(facts).encode())
"""


@pytest.fixture
def start(tmp_path):
    """Starts a startd, its starter for slot1_1 and the starter's job; returns the `sleep` at the end of that."""
    if os.geteuid():
        raise Unavailable("becoming another user needs root")
    for name in ("condor_startd", "condor_starter"):
        shutil.copy("/bin/sh", tmp_path / name)
    sandbox = tmp_path / "sandbox"
    sandbox.mkdir()
    os.chown(sandbox, UID, GID)
    startds = []

    def start(job=f"{AS_USER} sleep 600", starter_prefix=""):
        starter = f'cd sandbox; {starter_prefix} ../condor_starter -c "$0; true" -a slot1_1 ap; true'
        startds.append(subprocess.Popen(["./condor_startd", "-c", starter, job], cwd=tmp_path, start_new_session=True))
        family = psutil.Process(startds[-1].pid)

        def find_job():
            with suppress(psutil.NoSuchProcess):  # the starter's `mount` may just have ended
                return next((each for each in family.children(True) if each.name() == "sleep"), None)

        return wait_for(find_job, "the job")

    yield start
    for startd in startds:
        os.killpg(startd.pid, signal.SIGKILL)
        startd.wait()


def owner_of(pid, name="slot1_1", age=0, parent_daemon_pid=None):
    slot = Slot(name, "ap#1.0#1", pid, time.clock_gettime(time.CLOCK_BOOTTIME) - age, {})
    return find_owner(Proc(), slot, os.getpid() if parent_daemon_pid is None else parent_daemon_pid)


def become(owner):
    variables = {"CONDOR_PRIVATE_INHERIT": "key", "TZ": "UTC"}
    return subprocess.run(
        [sys.executable, "-c", BECOME, json.dumps([owner.starter.pid, *owner[1:]])], env=variables, capture_output=True
    )


def test_the_kernel_tells_the_user_and_the_sandbox(start, tmp_path):
    job = start()
    starter, *rest = owner_of(job.pid)
    assert (starter.pid, *rest) == (job.ppid(), str(tmp_path / "sandbox"), UID, GID, [GROUP])


def test_a_pid_must_be_of_this_slot_this_answer_and_this_startd(start):
    job = start()
    assert owner_of(job.pid, name="slot1_2") is owner_of(job.pid, name="ap") is None
    assert owner_of(job.pid, age=600) is None
    assert owner_of(job.pid, parent_daemon_pid=os.getppid()) is None
    assert [owner_of(pid) for pid in (0, 1, os.getpid(), job.ppid(), 2**22 + 1)] == [None] * 5


def test_a_users_process_with_the_starters_name_is_no_starter(start, tmp_path):
    tmp_path.chmod(0o755)
    assert owner_of(start("sleep 600", starter_prefix=AS_USER).pid) is None


def test_a_first_process_of_another_user_lends_its_rights_to_no_sandbox(start):
    assert owner_of(start("setpriv --reuid=61009 --regid=61009 --groups=7 sleep 600").pid)[2:] == (UID, GID, [])


def test_a_setuid_first_process_such_as_apptainers_counts_as_its_real_user(start):
    job = start(f"setpriv --ruid={UID} --rgid={GID} --groups={GROUP} sleep 600")
    assert job.uids().effective == 0 and owner_of(job.pid)[2:] == (UID, GID, [GROUP])


def test_no_tick_runs_as_root(start):
    answer = become(owner_of(start("sleep 600").pid))
    assert answer.stdout == b"" and b"no tick runs as root" in answer.stderr


def test_nothing_of_root_is_left_and_the_starters_mounts_are_seen(start):
    own_volume = """unshare --mount sh -c 'mount -t tmpfs none /mnt; touch /mnt/volume; exec "$@"' sh"""
    answer = become(owner_of(start(starter_prefix=own_volume).pid))
    nowhere = dict.fromkeys("012", os.devnull)
    assert json.loads(answer.stdout) == [[UID] * 3, [GID] * 3, [GROUP], {"TZ": "UTC"}, nowhere, 0, ["volume"]]
