"""A pool with nothing of ours: first the one file, then the life of the deb. The tests are its steps, in order."""

import json
import shutil

import pytest

from tests.pool import image
from tests.pool.glidein import start_glidein
from tests.pool.pool import HOLD_POLICY, HOME, Pool, ended_well
from tests.support.releases import build
from tests.support.waiting import wait_for

pytestmark = pytest.mark.pool
CONFIG = "SHADOW_QUEUE_UPDATE_INTERVAL = 3\nSTART = (TARGET.OnGlidein =?= true) == $(IS_GLIDEIN:false)"
LIBRARY = "/usr/lib/htcondor-watchdog"
STALL = "+WatchdogStallTimeout = 3 * 2" + HOLD_POLICY
HANG = "sleep 600"
PYTHON_HANG = "import time\nprint('fine', flush=True)\ntime.sleep(600)\n"


def remove_ours(pool):
    pool.root(f"rm -r {image.VENV} /usr/local/bin/condor_watchdog*")
    build("pyz", pool.path(f"{HOME}/dist"))


@pytest.fixture(scope="module")
def pool():
    with Pool(shipped=(), config=CONFIG, before_start=remove_ours) as pool:
        pool.original_config = pool.config_files()
        yield pool


@pytest.fixture(scope="module")
def worker(pool):
    """A healthy job that runs through it all."""
    job = pool.submit_worker('+WatchdogStallTimeout = "1m"\n+WatchdogErrorPattern = "FATAL"' + HOLD_POLICY)
    job.running()
    return job


def test_a_job_that_brings_the_one_file_is_held_and_a_glidein_sweeps_with_it(pool):
    brings = pool.submit_example("without_hook.sub")
    one_file = f"""
        STARTD_CRON_WATCHDOG_EXECUTABLE = {HOME}/dist/condor_watchdog.pyz
        STARTD_CRON_WATCHDOG_ARGS = sweep
    """
    start_glidein(pool, one_file)
    swept = pool.submit(HANG, STALL + '+WatchdogErrorPattern = "FATAL"\n+OnGlidein = true')
    healthy = pool.submit("for i in $(seq 15); do echo $i; sleep 1; done", STALL + "+OnGlidein = true")
    ad = brings.held()
    assert "db.lock" in ad["HoldReason"] and ad["ChirpWatchdogProblem"] is None
    ad = swept.held()
    assert ad["LastRemoteHost"].endswith("@ep2") and "re2" in ad["ChirpWatchdogProblem"]
    assert ended_well(healthy.completed())
    pool.root(f"kill -QUIT $(cat {HOME}/glidein/pid)")


def test_the_deb_installs_with_no_network_and_changes_no_config(pool, worker, tmp_path):
    python = pool.root("readlink /usr/bin/python3").stdout.strip().removeprefix("python")
    shutil.copy(build("deb", tmp_path, "--deb-python", python), pool.path("/srv/first.deb"))
    pool.root("umask 077; dpkg -i /srv/first.deb")
    assert pool.config_files() == pool.original_config
    assert "prometheus" in pool.user("zcat /usr/share/man/man1/condor_watchdog.1.gz").stdout
    assert pool.user(f"cat {LIBRARY}/condor_watchdog/__pycache__/hook.*.pyc | wc -c").stdout != "0\n"


def test_install_and_the_commands_work_with_htcondors_own_bindings(pool, worker):
    pool.root("condor_watchdog install && condor_watchdog doctor")
    commands = (
        "WatchdogErrorPattern = FATAL\nWatchdogStallTimeout = 4s\nWatchdogAction = hold\ntransfer_input_files = a.py"
    )
    job = pool.submit("python3 a.py", commands, {"a.py": PYTHON_HANG})
    assert job.held()["ChirpWatchdogWhere"].startswith("a.py:3")
    assert "a.py:3" in pool.user(f"condor_watchdog why {job.id} -name ep1 -pool 127.0.0.1").stdout
    [row] = json.loads(pool.user(f"condor_watchdog status --json {job.id}").stdout)
    assert (row["rule"], row["held_by_watchdog"]) == ("stall", True)
    found = json.loads(pool.user(f"condor_watchdog summary --json -constraint 'ClusterId == {job.cluster}'").stdout)
    assert (found["watched"], found["stuck"]) == (1, 1)
    assert "Spared" in pool.user(f"condor_watchdog spare {job.id}").stdout
    pool.user("condor_watchdog status --history && condor_watchdog check job.sub", job.folder)
    for words in ("status -name nobody", "why 9999", "summary -constraint 'a b'"):
        answer = pool.user(f"condor_watchdog {words}", check=False)
        assert answer.returncode in (1, 2) and answer.stderr.count("\n") == 1, answer.stderr


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("+WatchdogStallTimeout = 30 m\nqueue", "WatchdogStallTimeout = 30 m"),
        ("what is this\nqueue", "line 1"),
        ("WatchdogTimeout = $(t)\nqueue 2 a,t from (\nx, 1h\ny soon\n)", '"soon" is no duration'),
        ("WatchdogTimeout = $(t)\nqueue t from missing", "No such file"),
    ],
)
def test_check_finds_mistakes_with_htcondors_own_bindings(pool, text, said):
    pool.write("/tmp/wrong.sub", text + "\n")
    answer = pool.user("condor_watchdog check /tmp/wrong.sub", check=False)
    assert answer.returncode == 1 and said in answer.stdout + answer.stderr and "Traceback" not in answer.stderr


def test_an_upgrade_keeps_the_config_and_goes_on_watching(pool, worker):
    installed = pool.config_files()
    pool.root(
        f"""set -e; cd /srv; dpkg-deb -R first.deb next
        sed -i 's/^Version: .*/&+1/' next/DEBIAN/control
        sed -i 's/^__version__ = "[^"]*/&+1/' next{LIBRARY}/condor_watchdog/__init__.py
        dpkg-deb -Znone -b next next.deb; dpkg -i next.deb"""
    )
    assert pool.user("condor_watchdog --version").stdout.endswith("+1\n") and pool.config_files() == installed
    # Until its exec, the child has this script in its command line. The brackets keep the pattern from matching that.
    started = "until grep -q 'libexe[c]' /proc/$!/cmdline; do :; done"
    peek = f"sleep 60 | condor_watchdog_hook & {started}; : < /proc/$!/environ"
    assert "Permission denied" in pool.user(f"({peek}; kill $(jobs -p) $!) 2>&1", check=False).stdout
    if pool.route == "sweep":
        wait_for(lambda: "Handing over" in pool.read("/var/log/condor/WatchdogLog"), "the new sweep", 60, 0.5)
    assert pool.submit(HANG, STALL).held()["ChirpWatchdogRule"] == "stall"


def test_removal_is_refused_while_the_sites_own_config_names_us(pool, worker):
    pool.write("/etc/condor/config.d/50-site.conf", "OTHER_HOOK_UPDATE_JOB_INFO = /usr/bin/condor_watchdog_hook\n")
    answer = pool.root("dpkg -r htcondor-watchdog", check=False)
    pool.root("rm /etc/condor/config.d/50-site.conf")
    assert answer.returncode and "OTHER_HOOK_UPDATE_JOB_INFO" in answer.stderr
    pool.root("condor_watchdog doctor")


def test_removal_leaves_no_config_and_no_file_and_harms_no_job(pool, worker):
    pool.root("dpkg -r htcondor-watchdog")
    assert pool.config_files() == pool.original_config
    assert not pool.path(LIBRARY).exists() and not list(pool.path("/usr/bin").glob("condor_watchdog*"))
    wait_for(lambda: pool.root("pgrep -x condor_watchdog", check=False).returncode, "the sweep's end", 60, 0.5)
    pool.submit("true", STALL).completed()
    worker.finish_its_only_run()
    assert not pool.deaths()
