"""`install` proves its work or takes it back, and `doctor` misses no dead daemon. On a stock pool, in this order."""

from contextlib import contextmanager

import pytest

from tests.pool import image
from tests.pool.pool import Pool
from tests.support import PROJECT
from tests.support.waiting import wait_for

pytestmark = pytest.mark.pool
FOLDER = "/etc/condor/config.d"
OUR_FILE, SITE, LATER = (
    f"{FOLDER}/99-watchdog-execute.conf",
    f"{FOLDER}/50-site.conf",
    "/etc/condor/condor_config.local",
)
FILE_OF_1_2 = (PROJECT / "tests/released/execute-1.2.conf").read_text()
SWITCHES = ("ALWAYS_SWEEP", "CLOSE_WHEN_SICK", "MONITOR_GPUS", "DEFAULT_POST_MORTEM")


@pytest.fixture(scope="module")
def pool():
    with Pool(shipped=(), stock=True) as pool:
        pool.first_pids = pool.daemon_pids()
        yield pool


@pytest.fixture(scope="module")
def worker(pool):
    job = pool.submit_worker("")
    job.wait_until_it_works()
    return job


@contextmanager
def config(pool, path, text):
    pool.write(path, text + "\n")
    try:
        yield
    finally:
        pool.path(path).unlink()


def await_answer(pool, question, answer):
    wait_for(
        lambda: pool.root(f"condor_config_val {question}", check=False).stdout.strip() == answer, question, 90, 0.3
    )


def await_daemons(pool):
    for daemon in ("master", "startd", "schedd"):
        await_answer(pool, f"-{daemon} SUBSYSTEM", daemon.upper())


def failed_install(pool, command="condor_watchdog install"):
    """What it said. It has left the files as they were."""
    before = pool.config_files()
    answer = pool.root(command, check=False)
    assert (answer.returncode, pool.config_files()) == (1, before), answer
    assert "Wrote" not in answer.stdout and "Traceback" not in answer.stderr
    return answer.stderr


def refused_install(pool, command="condor_watchdog install"):
    """What it said. It has not touched the folder, and told no daemon."""
    watched = (FOLDER, "/var/log/condor/.master_address")
    times = [pool.path(path).stat().st_mtime_ns for path in watched]
    said = failed_install(pool, command)
    assert [pool.path(path).stat().st_mtime_ns for path in watched] == times and "Nothing was changed" in said
    return said


@pytest.mark.parametrize(
    ("path", "text", "reader", "knob"),
    [
        (SITE, "UPDATE_INTERVAL = $INT(UNSET)", "master", "UPDATE_INTERVAL"),
        (SITE, "STARTD.UPDATE_INTERVAL = $REAL(UNSET)", "startd", "UPDATE_INTERVAL"),
        (LATER, "if $(IsSchedd)\nMAX_JOBS_RUNNING = $INT(UNSET)\nendif", "schedd", "MAX_JOBS_RUNNING"),
        (LATER, "STARTD_CRON_WATCHDOG_NODE_PERIOD = $INT(UNSET)", "master", "STARTD_CRON_WATCHDOG_NODE_PERIOD"),
        (SITE, "PREEMPT = (false", "startd", "PREEMPT"),
    ],
)
def test_a_knob_that_would_end_a_daemon_is_found_beforehand(pool, worker, path, text, reader, knob):
    with config(pool, path, text):
        for command in ("condor_watchdog install", "condor_watchdog install --dry-run"):
            assert f"the {reader} could exit on {knob} in {path}, line" in refused_install(pool, command)
        doctor = pool.root("condor_watchdog doctor", check=False)
    assert doctor.returncode == 1 and f"could exit on {knob}" in doctor.stdout


def test_so_is_a_policy_that_only_our_addition_spoils(pool, worker):
    with config(pool, SITE, "WATCHDOG_CLOSE_WHEN_SICK = true\nSTART = true // for now"):
        assert f"START in {OUR_FILE}, line" in refused_install(pool)


def test_so_is_a_fault_in_our_own_file(pool, worker):
    shipped = next(pool.path(image.VENV).glob("lib/*/site-packages/condor_watchdog/config.d/*execute.conf"))
    sound = shipped.read_text()
    shipped.write_text(FILE_OF_1_2)
    try:
        assert f"STARTD_CRON_WATCHDOG_NODE_PERIOD in {OUR_FILE}, line" in refused_install(pool)
    finally:
        shipped.write_text(sound)


@pytest.mark.parametrize("version", ["10.0.9", "23.0.28", "23.8.1"])
def test_an_older_htcondor_is_refused(pool, version):
    older = f"_CONDOR_CONDOR_VERSION={version} condor_watchdog"
    assert f"HTCondor {version} is too old" in refused_install(pool, f"{older} install")
    assert "FAILED   HTCondor" in pool.root(f"{older} doctor", check=False).stdout


def test_a_reconfig_that_the_master_refuses_is_taken_back(pool, worker):
    with config(pool, SITE, "DENY_ADMINISTRATOR = *"):
        pool.root("condor_reconfig")
        await_answer(pool, "-master DENY_ADMINISTRATOR", "*")
        said = failed_install(pool)
    pool.root(f"kill -HUP {pool.first_pids['master']}")
    await_answer(pool, "-master DENY_ADMINISTRATOR", "Not defined")
    assert "the master has not taken the reconfig" in said and "DENIED" in said and "The old files are back" in said


def test_old_files_that_would_end_the_startd_are_put_back_without_a_reconfig(pool, worker):
    """The sweep's rounds fail, since it has no startd to ask."""
    lost = "MASTER.WATCHDOG_ENVIRONMENT = _CONDOR_STARTD_ADDRESS_FILE=/missing"
    with config(pool, OUR_FILE, FILE_OF_1_2), config(pool, SITE, lost):
        said = failed_install(pool, "condor_watchdog install --via sweep")
    assert "the sweep has made no round" in said and "No daemon was told" in said
    pool.root("condor_reconfig")
    await_answer(pool, "-master WATCHDOG", "Not defined")


def test_a_broken_knob_that_the_daemons_live_with_is_no_obstacle(pool, worker):
    with config(pool, SITE, "FOR_ANOTHER_ROLE = $INT(UNSET)\nMARK = 1"):
        pool.root("condor_reconfig")
        for daemon in ("master", "startd", "schedd", "collector"):
            await_answer(pool, f"-{daemon} MARK", "1")
        pool.root("condor_watchdog install && condor_watchdog doctor && condor_watchdog uninstall")
    with config(pool, SITE, "JOB_TRANSFORM_Site @=end\nSET Twice $INT(MY.RequestCpus)\n@end"):
        pool.root("condor_watchdog install")


@pytest.mark.parametrize("typed", ["1m", "true # for now", '"'])
def test_mistyped_knobs_end_no_daemon_and_are_named(pool, worker, typed):
    names = [f"WATCHDOG_{name}" for name in (*SWITCHES, "INTERVAL", "HOLD_STUCK_AFTER", "DEFAULT_ACTION")]
    with config(pool, SITE, "\n".join(f"{name} = {typed}" for name in names)):
        install, doctor = pool.root("condor_watchdog install"), pool.root("condor_watchdog doctor")
        assert pool.root("condor_config_val -startd STARTD_CRON_WATCHDOG_NODE_PERIOD").stdout == "60\n"
    for name in names:
        assert f"{name} = {typed} " in install.stderr and f"warning  {name} = {typed} " in doctor.stdout


def test_a_wrong_path_for_the_sweep_ends_no_master(pool, worker):
    pool.root("condor_watchdog install --via sweep")
    for path in ("/missing/sweep", "false", ""):
        with config(pool, LATER, f"WATCHDOG = {path}\nMARK = <{path}>"):
            pool.root("condor_reconfig")
            await_answer(pool, "-startd MARK", f"<{path}>")
            assert pool.root("condor_watchdog doctor", check=False).returncode == 1
    pool.root("condor_watchdog uninstall")


def test_a_switch_outlives_an_install_however_it_was_uncommented(pool, worker):
    pool.root("condor_watchdog install")
    pool.root(f"sed -i 's/^#\\( WATCHDOG_CLOSE\\)/\\1/; s/^# WATCHDOG_HOLD_S/\\twatchdog_hold_s/; s/$/\\r/' {OUR_FILE}")
    pool.root("condor_watchdog install")
    assert pool.root("condor_config_val WATCHDOG_{CLOSE_WHEN_SICK,HOLD_STUCK_AFTER}").stdout == "true\n86400\n"
    pool.root(f"condor_watchdog uninstall; rm -f {OUR_FILE}~")


def test_all_of_that_has_harmed_no_daemon_and_no_job(pool, worker):
    assert pool.daemon_pids() == pool.first_pids and not pool.deaths()
    worker.finish_its_only_run()


@pytest.mark.parametrize("daemon", ["startd", "schedd"])
def test_doctor_fails_while_a_daemon_is_down_and_install_leaves_it_so(pool, daemon):
    pool.root(f"condor_off -fast -daemon {daemon}")
    wait_for(lambda: daemon not in pool.daemon_pids(), "its end", 60, 0.3)
    assert f"condor_on -daemon {daemon}" in pool.root("condor_watchdog install").stderr
    doctor = pool.root("condor_watchdog doctor", check=False)
    assert doctor.returncode == 1 and f"FAILED   The {daemon} does not answer" in doctor.stdout
    assert daemon not in pool.daemon_pids()
    pool.root(f"condor_on -daemon {daemon}")
    await_daemons(pool)
    pool.root("condor_watchdog install && condor_watchdog doctor && condor_watchdog uninstall")


def test_a_daemon_that_dies_of_the_reconfig_gets_the_old_files_back(pool):
    with config(pool, SITE, "STARTD.UPDATE_INTERVAL = soon"):  # it expands, and only the startd knows what it must be
        said = failed_install(pool)
    assert "the startd has died at the reconfig" in said and "The old files are back" in said
    assert "WATCHDOG" not in pool.root("condor_config_val -master DAEMON_LIST WATCHDOG_SWEEPS", check=False).stdout
    pool.root("condor_on -daemon startd")
    await_daemons(pool)


def test_the_changelogs_steps_bring_back_a_startd_that_release_1_2_has_killed(pool):
    pool.write(OUR_FILE, FILE_OF_1_2)
    pool.root("condor_reconfig")
    wait_for(lambda: "$INT()" in pool.deaths(), "its death", 60, 0.3)
    doctor = pool.root("condor_watchdog doctor", check=False)
    assert doctor.returncode == 1 and "The startd does not answer" in doctor.stdout and OUR_FILE in doctor.stdout
    pool.root("condor_watchdog install && condor_on -daemon startd")
    await_daemons(pool)
    wait_for(lambda: pool.root("condor_watchdog doctor", check=False).returncode == 0, "doctor to pass", 60, 1)
    pool.root("condor_watchdog uninstall")


def test_after_a_crash_of_the_master_there_is_nobody_to_tell(pool):
    pool.root(f"kill -KILL {' '.join(map(str, pool.daemon_pids().values()))}")
    wait_for(lambda: not pool.daemon_pids(), "their end", 60, 0.3)
    assert pool.path("/var/log/condor/.master_address").exists()
    assert "HTCondor is not running" in pool.root("condor_watchdog install").stdout
    pool.root("condor_watchdog uninstall")


def test_a_daemon_that_does_not_get_our_settings_is_a_failure(pool):
    pool.root("_CONDOR_SYSTEM_PERIODIC_HOLD_NAMES=Site condor_master")
    await_daemons(pool)
    assert "the running schedd lacks Watchdog in its SYSTEM_PERIODIC_HOLD_NAMES" in failed_install(pool)
    assert "WATCHDOG" not in pool.root("condor_config_val -startd STARTD_CRON_JOBLIST").stdout
