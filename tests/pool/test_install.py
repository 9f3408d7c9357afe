"""From the first release's hook to the sweep and back to a hook, on a running pool. The tests are steps, in order."""

import re

import pytest

from tests.pool import image
from tests.pool.pool import HOLD_POLICY, HOME, Pool
from tests.support.cgroups import own_cgroup
from tests.support.waiting import wait_for

pytestmark = pytest.mark.pool
SITE = """
STARTER_JOB_HOOK_KEYWORD = SITE
SITE_HOOK_UPDATE_JOB_INFO = /usr/local/bin/site_update
SITE_HOOK_PREPARE_JOB = /usr/local/bin/site_prepare
"""
# What the first release's install wrote for that site, less its comments.
RELEASED = """
WATCHDOG_HOOK_UPDATE_JOB_INFO = /usr/local/bin/condor_watchdog_hook
WATCHDOG_KEYWORD_IN_EFFECT = $(STARTER_JOB_HOOK_KEYWORD:$(STARTER_DEFAULT_JOB_HOOK_KEYWORD))
HasWatchdog = ("$(WATCHDOG_KEYWORD_IN_EFFECT)" == "WATCHDOG")
STARTD_ATTRS = $(STARTD_ATTRS) HasWatchdog
WATCHDOG_SITE_KEYWORD = SITE
STARTER_JOB_HOOK_KEYWORD = WATCHDOG
WATCHDOG_HOOK_PREPARE_JOB = $(SITE_HOOK_PREPARE_JOB)
"""
OWN_LINES = "AllowTrace = true"
NEXT_HOOK = '\nNextHook = "/usr/local/bin/site_update"  # added by condor_watchdog install\n'
CONFIG = """
BASE_CGROUP = htcondor
# A newer starter would put jobs with a hook in cgroups too, and report no JobPid if those lack a memory controller.
if version >= 24.9
  BASE_CGROUP =
endif
SHADOW_QUEUE_UPDATE_INTERVAL = 3
MINE_HOOK_UPDATE_JOB_INFO = /usr/local/bin/site_update
"""
SITE_CONFIG = "/etc/condor/config.d/50-site.conf"
OUR_FILE = "/etc/condor/config.d/99-watchdog-execute.conf"
SITE_FILE = "/etc/condor/watchdog.conf"
PACKAGE = f"$(echo {image.VENV}/lib/*/site-packages/condor_watchdog)"
STALL = "+WatchdogStallTimeout = 8" + HOLD_POLICY
WORK_UNTIL_TOLD = f"until [ -e {HOME}/go ]; do echo working $((i += 1)); sleep 1; done"


def as_released(pool):
    for name in ("update", "prepare"):
        script = f"#!/bin/sh\nsed -n 's/^ClusterId = /{name} /p' >> {HOME}/site_hooks\n"
        pool.write(f"/usr/local/bin/site_{name}", script, 0o755)
    pool.write(SITE_CONFIG, SITE)
    pool.write(OUR_FILE, RELEASED)
    pool.write(SITE_FILE, OWN_LINES + NEXT_HOOK)


@pytest.fixture(scope="module")
def pool():
    with own_cgroup() as cgroup, Pool((), CONFIG, as_released, cgroup) as pool:
        pool.is_old = pool.version < (24, 9)
        pool.install = "condor_watchdog install --role execute" + " --via sweep" * (not pool.is_old)
        yield pool


def site_hooks_ran(pool, job):
    return {f"update {job.cluster}", f"prepare {job.cluster}"} <= set(pool.read(f"{HOME}/site_hooks").split("\n"))


def doctor(pool, variables=""):
    answer = pool.root(f"{variables} condor_watchdog doctor", check=False)
    return answer.returncode, answer.stdout


def test_an_old_starter_must_have_no_hook_of_ours(pool):
    status, said = doctor(pool)
    assert ("Before HTCondor 24.9" in said and "switches to the sweep" in said) == pool.is_old
    assert status == 1 and "condor_watchdog_hook is open" in said
    answer = pool.root("condor_watchdog install --via hook --dry-run", check=False)
    assert (answer.returncode, "cgroup" in answer.stderr) == (pool.is_old,) * 2


@pytest.mark.parametrize(
    ("spoil", "mend", "reason"),
    [
        (f"chown jobuser {PACKAGE}/limits.py", f"chown root {PACKAGE}/limits.py", "limits.py belongs to uid"),
        (f"chmod g+w {PACKAGE}/..", f"chmod g-w {PACKAGE}/..", "site-packages is group-writable"),
        ("chown jobuser /opt", "chown root /opt", "/opt belongs to uid"),
        ("chmod o+w /usr/bin/python3.*[0-9]", "chmod o-w /usr/bin/python3.*[0-9]", "world-writable"),
        ("echo 'DAEMON_LIST = MASTER STARTD' > /etc/condor/condor_config.local", "rm /etc/condor/*.local", ".local"),
        ("echo 'STARTD_JOB_ATTRS = JobPid' > /etc/condor/condor_config.local", "rm /etc/condor/*.local", ".local"),
    ],
)
def test_install_refuses_what_would_be_unsafe_or_undone(pool, spoil, mend, reason):
    before = pool.config_files()
    pool.root(spoil)
    answer = pool.root(pool.install, check=False)
    pool.root(mend)
    assert answer.returncode == 1 and reason in answer.stderr and pool.config_files() == before


def test_install_moves_to_the_sweep_while_jobs_run_and_gives_the_site_its_hooks_back(pool):
    healthy, hung = pool.submit(WORK_UNTIL_TOLD, STALL), pool.submit(f"{WORK_UNTIL_TOLD}; sleep 600", STALL)
    for job in (healthy, hung):
        job.wait(lambda ad: ad.get("ChirpWatchdogState") == "ok", "the hook's report")
    assert "first round" in pool.root(pool.install).stdout
    assert pool.sweep_round()["problem"] == ""
    assert pool.read(SITE_FILE) == OWN_LINES
    assert pool.root("condor_config_val STARTER_JOB_HOOK_KEYWORD").stdout == "SITE\n"
    assert "up to date" in pool.root("condor_watchdog install --role execute").stdout

    later = pool.submit("sleep 600", STALL)
    pool.await_rounds(3)
    status, said = doctor(pool)
    assert status == 0 and re.search(r"sweep is alive as pid \d+, and ticks [23] watched", said)
    pool.user("touch go")
    assert (healthy.completed()["NumJobStarts"], hung.held()["NumJobStarts"]) == (1, 1)
    assert later.held()["ChirpWatchdogRule"] == "stall" and site_hooks_ran(pool, later)


def test_jobs_keep_their_cgroup_local_jobs_run_once_and_no_starter_dies(pool):
    pool.root(f"mv {SITE_CONFIG} /root; condor_reconfig")  # any hook costs an old starter all this, the site's too
    wait_for(lambda: "Busy" not in pool.root("condor_status -af Activity").stdout, "the starters' end", 60, 0.5)
    deaths = pool.read("/var/log/condor/StartLog").count("died on signal")
    local = pool.submit(f"echo ran >> {HOME}/local_runs", "universe = local\n+Watchdog = true")
    jobs = [pool.submit("grep ^0:: /proc/self/cgroup; sleep 8", '+WatchdogStallTimeout = "1h"') for _ in range(2)]
    pool.states_in_cgroups = [job.completed().get("ChirpWatchdogState") for job in jobs]
    groups = {job.read("out") for job in jobs}
    assert not pool.is_old or (len(groups) == 2 and all("/htcondor/" in group for group in groups))
    local.completed()
    assert pool.read(f"{HOME}/local_runs") == "ran\n"
    wait_for(lambda: pool.root("pgrep condor_starter", check=False).returncode, "the starters' end", 60, 0.5)
    assert pool.read("/var/log/condor/StartLog").count("died on signal") == deaths


def test_those_jobs_were_watched_in_their_cgroups(pool):
    if "memory" not in pool.read("/sys/fs/cgroup/cgroup.controllers"):
        pytest.skip("this machine's cgroup2 has no memory controller, and without it no starter reports a pid")
    assert pool.states_in_cgroups == ["ok", "ok"]


def test_a_hung_job_with_its_own_hook_keyword_is_held(pool):
    job = pool.submit("sleep 600", STALL + '+HookKeyword = "MINE"')
    assert job.held()["ChirpWatchdogRule"] == "stall"
    assert f"update {job.cluster}\n" in pool.read(f"{HOME}/site_hooks")


def test_doctor_names_a_guard_that_the_startd_does_not_answer(pool):
    pool.write("/tmp/site", 'AllowProbe = Owner == "a" || AcctGroup =!= "guests"\n')
    assert "$(STARTD_JOB_ATTRS) AcctGroup" in doctor(pool, "CONDOR_WATCHDOG_CONFIG=/tmp/site")[1]


def test_install_from_a_system_package_hands_the_sweep_over(pool):
    """Its programs are in /usr/bin, and there is no metadata of pip's."""
    pool.root(
        f"cp -r {PACKAGE}/.. /usr/lib/watchdog; rm -r /usr/lib/watchdog/htcondor_watchdog-*\n"
        "echo /usr/lib/watchdog > /usr/lib/python3/dist-packages/watchdog.pth\n"
        f"cp {image.VENV}/bin/condor_watchdog* /usr/bin; sed -i '1c #!/usr/bin/python3' /usr/bin/condor_watchdog*"
    )
    pid = pool.sweep_round()["pid"]
    pool.root(f"/usr/bin/{pool.install} && /usr/bin/condor_watchdog doctor")
    assert (pool.sweep_round()["pid"], pool.sweep_round()["program"]) == (pid, "/usr/bin/condor_watchdog_sweep")


def test_uninstall_ends_the_sweep(pool):
    pid = pool.sweep_round()["pid"]
    pool.root("/usr/bin/condor_watchdog uninstall")
    wait_for(lambda: not pool.path(f"/proc/{pid}").exists(), "the sweep's end", 60, 0.2)
    assert doctor(pool)[0] == 1 and not pool.deaths()


def test_on_the_hooks_route_the_sites_hooks_go_on_under_ours(pool):
    """An old HTCondor is passed off as a new one."""
    pool.root(f"mv /root/50-site.conf {SITE_CONFIG}; sed -i 's/version >= 24.9/version >= 23.0/' {PACKAGE}/config.d/*")
    pool.root(f"sed -i 's/(24, 9)/(23, 0)/' {PACKAGE}/cli/admin/routes.py")
    pool.root("condor_watchdog install --role execute")
    assert pool.read(SITE_FILE) == OWN_LINES + NEXT_HOOK
    assert "up to date" in pool.root("condor_watchdog install --role execute").stdout
    status, said = doctor(pool)
    assert status == 0 and "The hook keyword is WATCHDOG" in said
    job = pool.submit("sleep 600", STALL)
    assert job.held()["ChirpWatchdogRule"] == "stall" and site_hooks_ran(pool, job)


def test_the_hook_stays_closed_through_an_upgrade(pool):
    pool.root(
        f"cp -r {PACKAGE} /root/package; {image.VENV}/bin/pip install -q --no-index --no-deps --force {pool.wheel}"
    )
    pool.root(f"cp -r /root/package/. {PACKAGE}")
    status, said = doctor(pool)
    assert status == 0 and "Jobs cannot look into the hook" in said


def test_on_the_hooks_route_too_only_root_may_change_our_code(pool):
    pool.root(f"chown jobuser {PACKAGE}/limits.py")
    answer, (status, said) = pool.root("condor_watchdog install --via hook", check=False), doctor(pool)
    pool.root(f"chown root {PACKAGE}/limits.py")
    assert (answer.returncode, status) == (1, 1) and "would run the hook" in answer.stderr and "belongs to uid" in said


def test_where_the_hook_cannot_be_closed_the_route_is_the_sweep(pool):
    pool.root(f"busybox mount -t tmpfs -o ro none {image.VENV}/libexec")
    assert "cannot be closed" in pool.root("condor_watchdog install --via hook", check=False).stderr
    assert "first round" in pool.root("condor_watchdog install --role execute").stdout
    assert doctor(pool)[0] == 0


def test_a_file_that_is_merely_copied_gives_no_starter_a_hook(pool):
    pool.root(f"cp {PACKAGE}/config.d/99-watchdog-execute.conf {OUR_FILE}")
    assert "WATCHDOG" in pool.root("condor_config_val DAEMON_LIST").stdout
    assert pool.root("condor_config_val WATCHDOG_HOOK_UPDATE_JOB_INFO", check=False).returncode
