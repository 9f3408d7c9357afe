"""The access point's file beside a site's own policy, and the recipes that build on it."""

import re

import pytest

from tests.pool.pool import COMPLETED, HELD, REMOVED, Pool, on_first_run
from tests.released.names import CODES

pytestmark = pytest.mark.pool
SITE = """
EXTENDED_SUBMIT_COMMANDS @=end
  Project = "string"
@end
SYSTEM_PERIODIC_HOLD = Forbidden =?= 1
SYSTEM_PERIODIC_HOLD_NAMES = Site
SYSTEM_PERIODIC_HOLD_Site = Forbidden =?= 2
SYSTEM_PERIODIC_HOLD_Site_SUBCODE = 42
JOB_TRANSFORM_NAMES = Site
JOB_TRANSFORM_Site @=end
  SET SiteWasHere true
@end
SUBMIT_REQUIREMENT_NAMES = Site
SUBMIT_REQUIREMENT_Site = Project =!= "secret"
SHADOW_QUEUE_UPDATE_INTERVAL = 3
"""
EXAMPLES = ("file", "error", "cpu", "syscall", "stall")
HANG = "sleep 600"
STALL = "WatchdogStallTimeout = 4s\n"
PLUS_RETRY = '+WatchdogStallTimeout = "4s"\n+WatchdogAction = "retry"'
ONE_NODE = {"one.dag": "JOB one job.sub\n"}
FILE = "/etc/condor/config.d/99-watchdog-access.conf"


@pytest.fixture(scope="module")
def pool():
    with Pool(shipped=("execute", "access"), config=SITE) as pool:
        yield pool


@pytest.fixture(scope="module")
def jobs(pool):
    retry = STALL + "WatchdogAction = retry\n"
    return {
        **{f"{name}.sub": pool.submit_example(f"{name}.sub") for name in EXAMPLES},
        "retry": pool.submit(HANG, retry),
        "retry dag": pool.submit_dag(pool.copy_examples(), "dag/retry.dag"),
        "post-mortem dag": pool.submit_dag(pool.copy_examples(), "dag/post_mortem.dag"),
        "dag with an action": pool.submit_dag(
            pool.prepare(on_first_run("node", HANG), PLUS_RETRY, ONE_NODE), "one.dag"
        ),
        "retry once": pool.submit(HANG, retry + "WatchdogRetries = 1"),
        "retry cures": pool.submit(on_first_run("hung", HANG), retry),
        "hold": pool.submit(HANG, STALL + "WatchdogAction = hold\nProject = public"),
        "plus form": pool.submit(HANG, '+WatchdogStallTimeout = 2 * 2\n+WatchdogAction = "Hold"'),
        "pattern": pool.submit(
            "echo 'exit code 17' > 'my log'; sleep 600",
            "WatchdogErrorPattern = code\\s+(\\d+|x{1,2})$\nWatchdogLogFiles = other, my log\nWatchdogAction = hold",
        ),
        "report": pool.submit(HANG, STALL + "WatchdogAction = report"),
        "default": pool.submit(HANG, STALL),
        "unwatched": pool.submit(HANG, ""),
        "site hold": pool.submit(HANG, retry + "+Forbidden = 1"),
        "site's named hold": pool.submit(HANG, retry + "+Forbidden = 2"),
        "user's hold": pool.submit(HANG, retry + "hold = true"),
        "other policy": pool.submit(HANG, retry + "periodic_hold = ChirpWatchdogRecentCpu < 0.5"),
    }


@pytest.mark.parametrize("name", ["hold", "plus form"])
def test_hold_gives_our_reason_and_subcode(jobs, name):
    ad = jobs[name].held()
    assert (ad["HoldReasonCode"], ad["HoldReasonSubCode"]) == (26, 7005)
    pointer = f"its copy is in watchdog.{jobs[name].id}/; see: condor_watchdog why {jobs[name].id}"
    assert ad["HoldReason"] == f"{ad['ChirpWatchdogReason']}. Held by the watchdog; {pointer}"


def test_patterns_and_paths_need_no_quotes(jobs):
    assert jobs["pattern"].held()["ChirpWatchdogLogMatch"] == "exit code 17"


def test_wrong_action_is_refused_with_the_choices(pool):
    for line in ("WatchdogAction = kill", "+WatchdogAction = 3"):
        answer = pool.user("condor_submit job.sub", pool.prepare(HANG, line), check=False)
        assert answer.returncode == 1 and "report, hold, retry or remove" in answer.stderr


def test_the_sites_commands_transforms_and_requirements_go_on(pool, jobs):
    ad = jobs["hold"].ad()
    assert (ad["Project"], ad["SiteWasHere"]) == ("public", True)
    assert pool.user("condor_submit job.sub", pool.prepare(HANG, "Project = secret"), check=False).returncode == 1


def test_an_unwatched_job_gains_no_attribute(jobs):
    assert [name for name in jobs["unwatched"].running() if "watchdog" in name.lower() or "RemoteUp" in name] == []


def test_retry_lets_a_job_that_hung_once_complete(jobs):
    assert jobs["retry cures"].wait(lambda ad: ad["JobStatus"] == COMPLETED, "the end")["NumJobMatches"] == 2


def test_dag_retries_a_hung_node(pool, jobs):
    dag = jobs["retry dag"]
    dag.completed()
    nodes = sorted(pool.ads(f"DAGManJobId == {dag.cluster}"), key=lambda ad: ad["ClusterId"])
    assert [ad["JobStatus"] for ad in nodes] == [REMOVED, COMPLETED]
    hung = dag.nodes()[0]
    assert re.match(rf"No CPU.*Removed by the watchdog; its copy is in watchdog.{hung.id}/", nodes[0]["RemoveReason"])
    assert hung.copy()["stdout"] == "try 0\n" and dag.read("simulate.out") == "try 1\nfinished\n"
    assert "is removed: the watchdog found it stuck" in pool.user(f"condor_watchdog why {dag.cluster}").stdout


def test_action_works_in_a_dag_node_in_the_plus_form(pool, jobs):
    dag = jobs["dag with an action"]
    dag.completed()
    assert [ad["NumJobMatches"] for ad in pool.ads(f"DAGManJobId == {dag.cluster}")] == [2]


def test_check_knows_whether_this_htcondor_takes_plain_commands_in_a_dag(pool):
    folder = pool.prepare(HANG, STALL + "WatchdogAction = hold", ONE_NODE)
    said = pool.user("condor_watchdog check one.dag", folder, check=False).stdout
    dag = pool.submit_dag(folder, "one.dag")
    node = dag.nodes()[0].ad()
    assert ('+WatchdogStallTimeout = "4s"' in said) == ("WatchdogStallTimeout" not in node)


@pytest.mark.parametrize("rule", EXAMPLES)
def test_example_is_held_with_its_subcode_and_its_post_mortem_at_home(jobs, rule):
    job = jobs[f"{rule}.sub"]
    assert job.held()["HoldReasonSubCode"] == CODES[rule] and f"({CODES[rule]})" in job.copy()["post-mortem.txt"]


def test_dag_keeps_a_held_node_with_its_post_mortem(pool, jobs):
    dag = jobs["post-mortem dag"]
    [node] = dag.nodes()
    assert "db.lock" in node.held()["HoldReason"] and "db.lock" in node.copy()["post-mortem.txt"]
    assert dag.ad()["JobStatus"] == 2


def test_retry_stops_at_the_limit_and_releases_no_other_hold(pool, jobs):
    runs = {"retry": 3, "retry once": 2}
    for name, count in runs.items():
        jobs[name].wait(
            lambda ad, count=count: (ad["JobStatus"], ad.get("NumJobMatches")) == (HELD, count), "the limit"
        )
    # Once this job has been removed, the schedd has had its chance to release all the others.
    witness = pool.submit("true", "requirements = false")
    pool.user(f"condor_qedit {witness.id} PeriodicRemove true")
    witness.wait(lambda ad: ad["JobStatus"] == REMOVED, "a round of the periodic expressions")
    for name, count in runs.items():
        assert (jobs[name].held()["NumJobMatches"]) == count
    for name, code in {"site hold": 26, "site's named hold": 26, "user's hold": 15, "other policy": 3}.items():
        ad = jobs[name].ad()
        assert (ad["JobStatus"], ad["HoldReasonCode"], ad.get("ReleaseReason")) == (HELD, code, None)
    assert jobs["site's named hold"].ad()["HoldReasonSubCode"] == 42


def test_roll_out_reports_first_and_holds_later(pool, jobs):
    pool.root('cp /home/jobuser/examples/watchdog.conf /etc/condor/; sed -i \'s/"2h"/"4s"/\' /etc/condor/watchdog.conf')
    opted_out = pool.submit(HANG, "Watchdog = false")
    for name in ("report", "default", "unwatched"):
        jobs[name].wait(lambda ad: ad.get("ChirpWatchdogState") == "stuck", "the verdict")
    assert [jobs[name].ad().get("NumHolds") for name in ("report", "default", "unwatched")] == [None] * 3

    pool.root(f"sed -i 's/^# WATCHDOG_DEFAULT_ACTION/WATCHDOG_DEFAULT_ACTION/' {FILE}; condor_reconfig")
    assert pool.submit(HANG, "").held()["HoldReasonCode"] == 26
    reporting = pool.submit(HANG, "WatchdogAction = report")
    reporting.wait(lambda ad: ad.get("ChirpWatchdogState") == "stuck", "the verdict")
    assert reporting.ad()["JobStatus"] == opted_out.ad()["JobStatus"] == 2
    assert "ChirpWatchdogState" not in opted_out.ad()
