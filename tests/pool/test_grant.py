"""Which jobs the access point grants a way to their owner's files, and whom the site's default action concerns."""

import pytest

from tests.pool.pool import COMPLETED, REMOVED, Pool
from tests.support import PROJECT
from tests.support.waiting import wait_for

pytestmark = pytest.mark.pool
FILE = "/etc/condor/config.d/99-watchdog-access.conf"
TIMEOUT = "WatchdogTimeout = 6s\n"
HOLD = TIMEOUT + "WatchdogAction = hold\n"
HANG = "echo half > partial; sleep 600"
OWN_POLICY = "periodic_remove = chirpwatchdogstuck\n"
NEVER, ALWAYS, BY_THE_SITES_SWITCH = (False, False), (True, True), (False, True)
GRANTS = {
    "WatchdogAction = hold": ALWAYS,
    '+WatchdogAction = "Retry"': ALWAYS,
    "WatchdogAction = remove": ALWAYS,
    "WatchdogPostMortem = true": ALWAYS,
    HOLD + "WatchdogPostMortem = false": NEVER,
    HOLD + '+WatchdogPostMortem = "false"': NEVER,
    HOLD + "want_io_proxy = false": NEVER,
    HOLD + "Watchdog = false": NEVER,
    "WatchdogPostMortem = false": NEVER,
    "universe = local": NEVER,
    HOLD + "+WantRemoteUpdates = false": NEVER,
    "": BY_THE_SITES_SWITCH,
    TIMEOUT: BY_THE_SITES_SWITCH,
    OWN_POLICY: BY_THE_SITES_SWITCH,
    "WatchdogAction = report": BY_THE_SITES_SWITCH,
}


@pytest.fixture(scope="module")
def pool():
    with Pool(("execute", "access"), "WATCHDOG_DEFAULT_ACTION = hold") as pool:
        yield pool


def queued(pool, commands):
    return pool.submit("true", commands + "\nhold = true").ad()


def configure(pool, lines, condition):
    pool.write("/etc/condor/config.d/50-site.conf", lines)
    pool.root("condor_reconfig")
    wait_for(lambda: condition(queued(pool, "")), "the reconfig", 60, 0.5)


def granted(pool):
    ads = {commands: queued(pool, commands) for commands in GRANTS}
    return {
        commands: {bool(ad.get(name)) for name in ("WantIOProxy", "WantRemoteUpdates")} for commands, ad in ads.items()
    }


def test_a_default_action_alone_grants_nothing(pool):
    assert granted(pool) == {commands: {grant[0]} for commands, grant in GRANTS.items()}


def test_the_default_holds_without_a_copy_and_gives_way_to_a_jobs_own_policy(pool):
    fetches = "/usr/libexec/condor/condor_chirp fetch job.sub got && touch /tmp/fetched\n"
    plain, refusing = pool.submit(fetches + HANG, TIMEOUT), pool.submit(HANG, HOLD + "WatchdogPostMortem = false")
    other_result = pool.submit(HANG, TIMEOUT + "periodic_remove = ChirpWatchdogStuckSince == 5")
    own, dag = pool.submit(HANG, TIMEOUT + OWN_POLICY), pool.submit_dag(pool.copy_examples(), "dag/retry.dag")
    for job in (plain, refusing, other_result):
        assert "its copy" not in job.held()["HoldReason"] and not job.copy()
    assert "since it lacks the grant" in pool.user(f"condor_watchdog why {plain.id}").stdout
    assert not pool.path("/tmp/fetched").exists()
    assert not own.wait(lambda ad: ad["JobStatus"] == REMOVED, "the removal").get("NumHolds")
    dag.completed()
    assert [node.ad()["JobStatus"] for node in dag.nodes()] == [REMOVED, COMPLETED]


def test_the_sites_switch_grants_it_and_a_default_of_remove_copies_first(pool):
    lines = "WATCHDOG_DEFAULT_ACTION = Remove\nWATCHDOG_DEFAULT_POST_MORTEM = true\n"
    configure(pool, lines, lambda ad: ad.get("WantIOProxy"))
    assert granted(pool) == {commands: {grant[1]} for commands, grant in GRANTS.items()}
    assert not [name for name in queued(pool, "") if name.lower().startswith("watchdog")]  # that would watch it
    pool.write("/etc/condor/watchdog.conf", 'Watchdog = true\nWatchdogTimeout = "6s"\n')
    job = pool.submit(HANG, "")
    ad = job.wait(lambda ad: ad["JobStatus"] == REMOVED, "the removal")
    assert f"Removed by the watchdog; its copy is in watchdog.{job.id}/" in ad["RemoveReason"]
    assert job.copy()["files/partial"] == "half\n"


def test_other_files_of_the_access_point_harm_no_job(pool):
    """This one comes last."""
    waiting = pool.submit(HANG, HOLD + "max_retries = 3\nhold = true")
    pool.write(FILE, (PROJECT / "tests/released/access-1.1.conf").read_text())
    configure(pool, "", lambda ad: "SiteActionForWatchdog" not in ad)
    assert "older config file" in pool.root("condor_watchdog doctor", check=False).stdout
    pool.root(f"rm {FILE}; condor_reconfig")
    ask = "condor_config_val -schedd WATCHDOG_ACTION"
    wait_for(lambda: "report" not in pool.user(ask, check=False).stdout, "the reconfig")
    pool.user(f"condor_release {waiting.id}")
    began = waiting.wait(lambda ad: ad.get("ChirpWatchdogState") == "stuck", "the verdict")["ServerTime"]
    ad = waiting.wait(lambda ad: ad["ServerTime"] > began + 9, "three ticks")
    assert (ad["JobStatus"], ad["NumJobStarts"]) == (2, 1) and "partial" not in waiting.files()
