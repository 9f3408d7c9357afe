"""An admin's and a user's day on a running pool that has hooks of its own. The tests are its steps, in order."""

import json
import re
import shutil

import pytest

from tests.pool import image
from tests.pool.pool import HELD, HOLD_POLICY, Pool
from tests.released.names import JSON_KEYS, SUMMARY_KEYS
from tests.support import PROJECT
from tests.support.releases import build
from tests.support.waiting import wait_for

pytestmark = pytest.mark.pool
SITE = """
STARTER_JOB_HOOK_KEYWORD = SITE
SITE_HOOK_UPDATE_JOB_INFO = /usr/local/bin/site_update
SITE_HOOK_PREPARE_JOB = /usr/local/bin/site_prepare
SHADOW_QUEUE_UPDATE_INTERVAL = 3
"""
SITE_FILE = "/etc/condor/watchdog.conf"
SITE_TEXT = "# The site's own choices\nAllowProbe = true"
OUR_FILE = "/etc/condor/config.d/99-watchdog-execute.conf"


def add_site_hooks(pool):
    for name in ("update", "prepare"):
        script = f"#!/bin/sh\nsed -n 's/^ClusterId = /{name} /p' >> /home/jobuser/site_hooks\n"
        pool.write(f"/usr/local/bin/site_{name}", script, 0o755)
    pool.write(SITE_FILE, SITE_TEXT)
    build("pyz", pool.path("/home/jobuser/dist"))


@pytest.fixture(scope="module")
def pool():
    with Pool(shipped=(), config=SITE, before_start=add_site_hooks, via="") as pool:
        pool.original_config = pool.config_files()
        yield pool


@pytest.fixture(scope="module")
def jobs(pool):
    """What one step leaves for a later one."""
    return {}


def status(pool, words=""):
    return {row["job"]: row for row in json.loads(pool.user(f"condor_watchdog status --json {words}").stdout)}


def site_hooks_ran(pool, job):
    return {f"update {job.cluster}", f"prepare {job.cluster}"} <= set(pool.read("/home/jobuser/site_hooks").split("\n"))


def test_doctor_fails_before_the_install(pool):
    answer = pool.root("condor_watchdog doctor", check=False)
    lack = "keyword is SITE" if pool.route == "hook" else "the sweep does not run"
    assert answer.returncode == 1 and lack in answer.stdout and "condor_watchdog install" in answer.stdout


def test_run_holds_a_job_without_the_hook(pool, jobs):
    wrapped = pool.submit_example("without_hook.sub")
    goes_on = pool.submit(
        "/usr/local/bin/condor_watchdog run --interval 1 --error-pattern FATAL -- sh -c 'sleep 2; echo a'; sleep 8",
        HOLD_POLICY,
    )
    jobs["no hook"] = unseen = pool.submit("sleep 600", "+Watchdog = true")
    ad = wrapped.held()
    assert ad["HoldReason"] == ad["ChirpWatchdogReason"] and "db.lock" in ad["HoldReason"]
    assert goes_on.completed()["ChirpWatchdogState"] == "ok"
    assert goes_on.files() == ["err", "events", "job.sh", "job.sub", "out"]
    assert status(pool)[unseen.id]["lacks_hook"] is True
    assert "has no watchdog hook" in pool.user(f"condor_watchdog status {unseen.cluster}").stdout


@pytest.mark.parametrize(
    ("spoil", "mend", "reason"),
    [
        (f"chmod o+w {image.VENV}/bin", f"chmod o-w {image.VENV}/bin", "world-writable"),
        (f"chmod -x {image.VENV}/bin/*_hook", f"chmod +x {image.VENV}/bin/*_hook", "not executable"),
        (f"chmod 700 {image.VENV}/lib", f"chmod 755 {image.VENV}/lib", "cannot run"),
        (
            "printf 'STARTER_JOB_HOOK_KEYWORD = SITE\\nWATCHDOG = /bin/true\\n' > /etc/condor/condor_config.local",
            "rm /etc/condor/*.local",
            ".local",
        ),
    ],
)
def test_install_refuses_and_changes_nothing(pool, spoil, mend, reason):
    pool.root(spoil)
    answer = pool.root("condor_watchdog install", check=False)
    pool.root(mend)
    assert answer.returncode == 1 and reason in answer.stderr and "Traceback" not in answer.stderr
    assert pool.config_files() == pool.original_config


def test_dry_run_and_a_user_change_nothing(pool):
    shown = pool.root("condor_watchdog install --dry-run").stdout
    assert f"WATCHDOG_HOOK_UPDATE_JOB_INFO = {image.VENV}/libexec/condor_watchdog_hook" in shown
    assert f"WATCHDOG = {image.VENV}/bin/condor_watchdog_sweep" in shown and "99-watchdog-access.conf" in shown
    assert ('NextHook = "/usr/local/bin/site_update"' in shown) == (pool.route == "hook")
    assert "as root" in pool.user("condor_watchdog install", check=False).stderr
    assert pool.config_files() == pool.original_config


def test_install_is_safe_to_repeat_and_doctor_passes(pool):
    pool.root("umask 077; condor_watchdog install")
    installed = pool.config_files()
    assert "up to date" in pool.root("condor_watchdog install").stdout
    assert pool.config_files() == installed
    said = pool.root("condor_watchdog doctor").stdout.splitlines()
    assert {line.split()[0] for line in said if not re.search("perf|ptrace_scope", line)} == {"ok"}  # the host's kernel
    wait_for(lambda: "true" in pool.root("condor_status -af HasWatchdog").stdout, "HasWatchdog", 60, 0.5)


def test_hung_job_is_held_and_explained_and_the_sites_hooks_still_run(pool, jobs):
    job = jobs["held"] = pool.submit_example("stall.sub")
    jobs["probe"] = pool.submit_example("probe.sub")
    jobs["both"] = pool.submit_example("without_hook.sub")
    jobs["healthy"] = pool.submit("while true; do echo step 7; sleep 1; done", "WatchdogStallTimeout = 10s")
    reason = job.held()["ChirpWatchdogReason"]
    assert site_hooks_ran(pool, job)

    for words in (job.id, f"{job.cluster} -name ep1 -pool 127.0.0.1"):
        why = pool.user(f"condor_watchdog why {words}").stdout
        assert "db.lock" in why and "  updating the index" in why and f"condor_release {job.id}" in why
    row = status(pool, job.id)[job.id]
    assert (row["state"], row["rule"], row["code"], row["reason"]) == ("stuck", "stall", 7005, reason)
    assert (row["held_by_watchdog"], row["job_status"], row["file_mtime"]) == (True, "held", None)
    assert set(JSON_KEYS) <= row.keys()
    assert set(SUMMARY_KEYS) <= json.loads(pool.user("condor_watchdog summary --json").stdout).keys()


def test_status_has_stuck_jobs_first(pool, jobs):
    rows = status(pool)
    states = [row["state"] for row in rows.values()]
    assert states[0] == "stuck" and states == sorted(states, key=lambda state: state != "stuck")
    assert (rows[jobs["healthy"].id]["state"], rows[jobs["healthy"].id]["current"]) == ("ok", True)
    assert "\x1b" not in pool.user("condor_watchdog status").stdout


def test_the_example_probes_value_holds_its_job(jobs):
    assert jobs["probe"].wait(lambda ad: ad["JobStatus"] == HELD, "the hold")["HoldReason"].endswith("are waiting")


def test_run_and_the_hook_do_not_fight(jobs):
    ad = jobs["both"].held()
    assert ad["HoldReason"] == ad["ChirpWatchdogReason"] and "condor_watchdog" not in ad["ChirpWatchdogEvidence"]


def test_an_earlier_runs_values_are_told_apart_and_history_is_asked(pool, jobs):
    job = jobs["held"]
    pool.user(f"condor_qedit {job.id} Requirements false; condor_release {job.id}")
    row = status(pool, job.id)[job.id]
    assert (row["stuck"], row["state"], row["earlier_run"]["state"]) == (False, None, "stuck")
    assert "earlier run" in pool.user(f"condor_watchdog why {job.id}").stdout
    pool.user(f"condor_rm {job.id}")
    wait_for(lambda: job.id in status(pool, "--history"), "the history", 60, 0.5)
    assert "is removed" in pool.user(f"condor_watchdog why {job.id}").stdout


@pytest.mark.parametrize("words", ["why 9999", "status 9999", "status -name nobody"])
def test_what_is_not_there_gets_one_line(pool, words):
    answer = pool.user(f"condor_watchdog {words}", check=False)
    assert (answer.returncode, answer.stderr.count("\n")) == (1, 1)


def test_a_broken_config_gets_one_line(pool):
    pool.write("/tmp/broken", "if oops\n")
    for words in ("status", "doctor"):
        answer = pool.user(f"CONDOR_CONFIG=/tmp/broken condor_watchdog {words}", check=False)
        assert (answer.returncode, answer.stderr.count("\n")) == (1, 1) and "configuration" in answer.stderr


@pytest.mark.parametrize(
    ("knob", "exit_status"),
    [
        ("CHIRP_DELAYED_UPDATE_PREFIX=Site*", 1),
        ("ENABLE_CHIRP=false", 1),
        ("STARTER_UPDATE_INTERVAL=3600", 0),
        ("CHIRP_DELAYED_UPDATE_MAX_ATTRS=10", 1),
        ("CHIRP_DELAYED_UPDATE_MAX_ATTRS=40", 0),
    ],
)
def test_doctor_finds_and_cures(pool, knob, exit_status):
    answer = pool.root(f"_CONDOR_{knob} condor_watchdog doctor", check=False)
    assert answer.returncode == exit_status and f"Cure: Set {knob.partition('=')[0]}" in answer.stdout


@pytest.mark.parametrize("line", ['WatchdogErrorTimeout = "soon"', "Watchdog = yes", 'Watchdog = "on"'])
def test_doctor_names_a_mistake_in_the_site_file(pool, line):
    pool.write("/tmp/site", f"AllowTrace = true\n{line}\n")
    assert "/tmp/site line 2" in pool.root("CONDOR_WATCHDOG_CONFIG=/tmp/site condor_watchdog doctor").stdout


def test_uninstall_restores_the_config_and_jobs_still_run(pool):
    pool.root("condor_watchdog uninstall")
    assert pool.config_files() == pool.original_config
    job = pool.submit("sleep 3", "+Watchdog = true")
    assert "ChirpWatchdogState" not in job.completed()
    assert site_hooks_ran(pool, job)


def test_installed_from_a_git_url(pool):
    pool.path("/srv/checkout").mkdir()
    pool.root("git init -q /srv/checkout")
    for name in image.SOURCES:
        copy = shutil.copytree if (PROJECT / name).is_dir() else shutil.copy
        copy(PROJECT / name, pool.path(f"/srv/checkout/{name}"))
    pool.root(
        "cd /srv/checkout; git add .; git -c user.name=test -c user.email=test@localhost commit -qm source; cd /\n"
        "python3 -m venv /opt/from-git\n"
        "/opt/from-git/bin/pip install -q --no-index --find-links /srv/wheels git+file:///srv/checkout\n"
        "rm -r /srv/checkout"
    )
    for words in ("install", "doctor", "status", "check /home/jobuser/examples/stall.sub", "run -- true"):
        pool.root(f"/opt/from-git/bin/condor_watchdog {words}")
    assert "= /opt/from-git/libexec/condor_watchdog_hook" in pool.read(OUR_FILE)
    assert pool.submit_example("error.sub").held()["ChirpWatchdogRule"] == "error"


def test_a_new_install_keeps_the_switches_and_a_copy_of_other_edits(pool):
    access = OUR_FILE.replace("execute", "access")
    pool.root(f"sed -i 's/^# WATCHDOG_DEFAULT/WATCHDOG_DEFAULT/' {access}; echo 'MINE = 1' >> {OUR_FILE}")
    pool.root("condor_watchdog install")
    assert pool.root("condor_config_val WATCHDOG_DEFAULT_{ACTION,POST_MORTEM}").stdout == "hold\ntrue\n"
    assert "MINE = 1" in pool.read(OUR_FILE + "~")
