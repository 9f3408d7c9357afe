"""A pool on which reading needs authentication and /proc hides other users' processes, with a pilot beside it."""

import json

import pytest

from tests.pool import image
from tests.pool.glidein import start_glidein
from tests.pool.pool import HOLD_POLICY, HOME, SUSPENDED, Pool
from tests.support.waiting import wait_for

pytestmark = pytest.mark.pool
CONFIG = """
SEC_READ_AUTHENTICATION = REQUIRED
SHADOW_QUEUE_UPDATE_INTERVAL = 3
START = (TARGET.OnGlidein =?= true) == $(IS_GLIDEIN:false)
PREEMPT_VANILLA = false
WANT_SUSPEND_VANILLA = true
"""
HOLD = "WatchdogTimeout = 4s\nWatchdogAction = hold"
FILE = "/etc/condor/config.d/99-watchdog-execute.conf"
SITE_FILE = "/etc/condor/watchdog.conf"
PACKAGES = f"{image.VENV}/lib/python3*/site-packages"


@pytest.fixture(scope="module")
def pool():
    def hide_processes(pool):  # in the pool's own instance of /proc
        pool.root("busybox mount -o remount,hidepid=2 /proc")

    with Pool(("execute", "access"), CONFIG, hide_processes) as pool:
        assert "condor_startd" not in pool.user("ps -e").stdout
        yield pool


def await_machine(pool, name, attributes, expected):
    def said():
        question = f"condor_status -constraint 'Machine == \"{name}\" && PartitionableSlot' -af {attributes}"
        return pool.root(question).stdout.strip()

    wait_for(lambda: said() == expected, lambda: f"{attributes} to be {expected}, not {said()}", 90, 0.5)


def test_the_commands_work_and_a_spared_job_is_not_held(pool):
    hung = pool.submit("sleep 600", HOLD)
    spared = pool.submit(
        f"until [ -e {HOME}/go ]; do echo $((i += 1)); sleep 1; done; sleep 600",
        HOLD,
    )
    spared.running()
    assert "Spared" in pool.user(f"condor_watchdog spare {spared.id}").stdout
    pool.user("touch go")
    hung.held()
    spared.wait(lambda ad: ad.get("ChirpWatchdogState") == "stuck", "the verdict")
    for where in ("", "-name ep1 -pool 127.0.0.1"):
        rows = json.loads(pool.user(f"condor_watchdog status --json {where}").stdout)
        assert [(row["job_status"], row["rule"]) for row in rows] == [("held", "stall"), ("running", "stall")]
        assert "No CPU, I/O or output" in pool.user(f"condor_watchdog why {hung.id} {where}").stdout
        assert json.loads(pool.user(f"condor_watchdog summary --json {where}").stdout)["stuck"] == 2
    await_machine(pool, "ep1", "HasWatchdog WatchdogHealthy WatchdogStuckJobs", "true true 1")
    assert not spared.ad().get("NumHolds")
    pool.user("condor_rm -all")


def test_doctor_asks_the_schedd_and_misses_the_nodes_check(pool):
    said = pool.root("condor_watchdog doctor").stdout
    assert "The commands can ask the schedd" in said and "gives nothing" not in said
    local = "/etc/condor/condor_config.local"
    pool.root(f"echo 'STARTD_CRON_WATCHDOG_NODE_EXECUTABLE = /bin/true' > {local}; condor_restart -fast -startd")
    try:
        await_machine(pool, "ep1", "WatchdogHealthy", "undefined")
        assert "The node's check gives nothing" in pool.root("condor_watchdog doctor", check=False).stdout
    finally:
        pool.root(f"rm {local}; condor_reconfig")
    await_machine(pool, "ep1", "HasWatchdog", "true")


def test_has_watchdog_is_true_only_while_the_rounds_succeed(pool):
    if pool.route == "sweep":
        pool.root(f"kill -STOP {pool.sweep_round()['pid']}")
        await_machine(pool, "ep1", "HasWatchdog", "false")
        pool.root(f"kill -CONT {pool.sweep_round()['pid']}")
    await_machine(pool, "ep1", "HasWatchdog", "true")


def test_forged_notes_do_not_crowd_a_dead_mount_out(pool):
    pool.root("for i in $(seq 12); do mkdir /a$i; busybox mount -t tmpfs none /a$i; done")
    server = pool.start_fuse_server()
    devices = pool.root("awk '$5 ~ /^.a[0-9]/ {print $3}' /proc/self/mountinfo").stdout.split()
    forge = f"for i in $(seq 6000); do echo '{json.dumps({'mounts': devices})}' > .condor_watchdog-note-0-$i-1; done"
    pool.root(f"cd /dev/shm; setpriv --reuid=nobody bash << 'END'\n{forge}\nEND")
    pool.root(f"kill -USR1 {server}")
    try:
        pool.submit("cat /data/data.log", "WatchdogTimeout = 4s")
        await_machine(pool, "ep1", "WatchdogHealthy WatchdogDeadMounts", "false /data")
    finally:
        pool.root(f"kill -USR2 {server}; find /dev/shm -user nobody -delete")


def test_the_startds_hold_covers_the_vanilla_knobs(pool):
    pool.root(f"sed -i 's/^# WATCHDOG_HOLD_STUCK_AFTER = .*/WATCHDOG_HOLD_STUCK_AFTER = 5/' {FILE}; condor_reconfig")
    await_machine(pool, "ep1", "WatchdogHoldStuckAfter", "5")
    assert pool.submit("sleep 600", "WatchdogTimeout = 4s").held()["HoldReasonCode"] == 21


@pytest.mark.parametrize("path", [SITE_FILE, "/usr/local/bin/next", f"{PACKAGES}/elftools/dwarf/lineprogram.py"])
def test_what_another_user_can_change_fails_doctor_and_install(pool, path):
    pool.write("/usr/local/bin/next", "#!/bin/sh\n", 0o755)
    pool.write(SITE_FILE, 'NextHook = "/usr/local/bin/next"\n')
    pool.root(f"chmod o+w {path}")
    try:
        for command in ("doctor", "install"):
            answer = pool.root(f"condor_watchdog {command}", check=False)
            assert answer.returncode == 1
            assert f"{path.rpartition('/')[2]} is world-writable" in " ".join((answer.stdout + answer.stderr).split())
    finally:
        pool.root(f"chmod o-w {path}; rm {SITE_FILE}")


@pytest.mark.parametrize("has_tools", [False, True], ids=["only the daemons", "tools that are refused"])
def test_a_pilot_that_demands_tokens_watches_its_jobs(pool, has_tools):
    pool.user("rm -rf glidein end")
    pool.write(f"{HOME}/site.conf", 'WatchdogStallTimeout = "6s"\nAllowStacks = Owner == "jobuser"\nWatchdog = Big\n')
    start_glidein(pool, f"WATCHDOG_SITE_FILE = {HOME}/site.conf", is_locked_down=True, has_tools=has_tools)
    await_machine(pool, "ep2", "HasWatchdog WatchdogHealthy WatchdogStuckJobs", "true true 0")
    await_machine(pool, "ep2", "WatchdogSiteWatches", "Big")
    ask = "condor_status -direct $(head -1 glidein/log/condor/.startd_address)"
    assert pool.user(ask, check=False).returncode
    commands = "+Watchdog = true\n+OnGlidein = true\nrequirements = HasWatchdog" + HOLD_POLICY
    hung = pool.submit("sleep 600", commands)
    healthy = pool.submit("for i in $(seq 15); do echo $i; sleep 1; done", commands)
    paused = pool.submit(f"until [ -e {HOME}/end ]; do echo $((i += 1)); sleep 1; done", commands)
    paused.running()
    pool.user(f"condor_suspend {paused.id}")
    paused.wait(lambda ad: ad["JobStatus"] == SUSPENDED, "the suspension")
    ad = hung.held()
    assert ad["LastRemoteHost"].endswith("@ep2") and "(timeout 6s)" in ad["HoldReason"]
    assert "AllowStacks counts as false" in ad["ChirpWatchdogProblem"]
    assert healthy.completed()["ChirpWatchdogEpisodes"] == 0
    pool.user(f"touch end; condor_continue {paused.id}")
    assert paused.completed()["ChirpWatchdogEpisodes"] == 0
    master = pool.read(f"{HOME}/glidein/pid").strip()
    pool.root(f"kill -QUIT {master}")
    wait_for(lambda: "condor" not in pool.user(f"ps -o comm= {master}", check=False).stdout, "the pilot's end", 60, 0.5)
