"""`summary`, `spare`, and `status` and `why` on DAGs, retries and a long history."""

import json
import re
import time

import pytest

from condor_watchdog.rules import RULES
from tests.pool.pool import COMPLETED, HELD, HOLD_POLICY, RUNNING, Pool, PoolJob, on_first_run
from tests.support.waiting import wait_for

pytestmark = pytest.mark.pool
SCAN_LIMIT = 200
OLD_JOBS = range(9000, 9300)
CONFIG = f"SHADOW_QUEUE_UPDATE_INTERVAL = 3\nHISTORY_HELPER_MAX_HISTORY = {SCAN_LIMIT}"
REMOTE = "-name ep1 -pool 127.0.0.1"
HANG = "sleep 600"
STALL = "WatchdogStallTimeout = 4s\n"
TRIAL = STALL + "+Trial = true\n"
# With no process and no CPU, until the test writes to the pipe.
WAIT = "mkfifo {0}; read line < {0}; echo going on\n"
BUSY = "while [ ! -e {0} ]; do echo step; sleep 1; done\n"
HANG_LATER = BUSY.format("/home/jobuser/hang") + HANG
DAG = {
    "nodes.dag": "JOB fine fine.sub\nJOB hangs hangs.sub\nRETRY hangs 1\nSUBDAG EXTERNAL inner inner.dag\n",
    "inner.dag": "JOB deep job.sub\n",
    "fine.sub": 'executable = /bin/true\n+WatchdogStallTimeout = "1h"\nqueue\n',
    "hangs.sub": 'executable = job.sh\n+WatchdogStallTimeout = "4s"\nperiodic_remove = ChirpWatchdogStuck\nqueue\n',
}


def write_old_history(pool):
    ended = int(time.time()) - 2 * 86400
    record = (
        'ClusterId = {0}\nProcId = 0\nOwner = "old"\nJobStatus = 4\nExitCode = 0\nEnteredCurrentStatus = {1}\n'
        'ChirpWatchdogState = "ok"\n*** Offset = 0 ClusterId = {0} ProcId = 0 Owner = "old" CompletionDate = {1}\n'
    )
    pool.root("mkdir -p /var/spool/condor")
    pool.write("/var/spool/condor/history", "".join(record.format(cluster, ended) for cluster in OLD_JOBS))
    pool.root("chown -R condor: /var/spool/condor")


@pytest.fixture(scope="module")
def pool():
    with Pool(shipped=("execute", "access"), config=CONFIG, before_start=write_old_history) as pool:
        yield pool


@pytest.fixture(scope="module")
def jobs(pool):
    folder = pool.prepare(HANG, '+WatchdogStallTimeout = "4s"' + HOLD_POLICY, DAG)
    dag = int(re.search(r"cluster (\d+)", pool.user("condor_submit_dag nodes.dag", folder).stdout)[1])
    deadlock = "exec 8> db.lock 9> db.lock; flock 8; echo locking; flock 9"
    retry = STALL + "WatchdogAction = retry\n"
    return {
        "dag": PoolJob(pool, dag, folder),
        "hangs": pool.submit(HANG, TRIAL + "request_cpus = 3"),
        "recovers": pool.submit(WAIT.format("/home/jobuser/pipe") + BUSY.format("/home/jobuser/end"), TRIAL),
        "healthy": pool.submit(BUSY.format("/home/jobuser/end"), "WatchdogStallTimeout = 1m\n+Trial = true"),
        "unwatched": pool.submit("true", "+Trial = true"),
        "action": pool.submit(HANG_LATER, "WatchdogStallTimeout = 8s\nWatchdogAction = hold"),
        "own policy": pool.submit(
            HANG_LATER,
            'WatchdogStallTimeout = 8s\nperiodic_hold = ChirpWatchdogStuck || regexp("^\\d+$", Note)\n+Note = "d"\n'
            "periodic_remove = Hung\n+Hung = Verdict =?= true\n+Verdict = MY.ChirpWatchdogStuck",
        ),
        "not spared": pool.submit(HANG_LATER, "WatchdogStallTimeout = 20s\nWatchdogAction = hold"),
        "twice": pool.submit(deadlock, retry + "WatchdogRetries = 1\nWatchdogPostMortem = true"),
        "cured": pool.submit(on_first_run("hung", HANG), retry),
        "local": pool.submit(HANG, STALL + "universe = local"),
    }


def say(pool, words):
    return " ".join(pool.user(f"condor_watchdog {words}").stdout.split())


def ask(pool, words):
    return json.loads(pool.user(f"condor_watchdog {words} --json").stdout)


def is_stuck(ad):
    return ad.get("ChirpWatchdogState") == "stuck"


def test_spared_jobs_run_on_past_their_timeout_and_keep_their_other_policy(pool, jobs):
    spared = [jobs["action"], jobs["own policy"]]
    for job in spared:
        job.running()
    assert "Spared" in say(pool, f"spare {spared[0].id} {spared[1].cluster}")
    pool.user("touch hang")
    jobs["not spared"].held()
    for job in spared:
        ad = job.wait(is_stuck, "the verdict")
        assert (ad["JobStatus"], ad["NumJobStarts"], ad.get("NumHolds")) == (RUNNING, 1, None)
    pool.user(f"condor_qedit -forward {spared[1].id} Note '\"17\"'")
    spared[1].wait(lambda ad: ad["JobStatus"] == HELD, "the other policy's hold")


def test_spare_names_what_it_cannot_do(pool, jobs):
    answer = pool.user(f"condor_watchdog spare 8888 {jobs['not spared'].id} {REMOTE}", check=False)
    assert answer.returncode == 1 and "job 8888 is not in the queue" in answer.stderr
    assert "Held already" in answer.stdout
    stranger = "setpriv --reuid=nobody --regid=nogroup --clear-groups"
    answer = pool.root(f"{stranger} condor_watchdog spare {jobs['twice'].id}", check=False)
    assert answer.returncode == 1 and "cannot spare" in answer.stderr
    assert jobs["twice"].ad()["WatchdogAction"] == "retry"


def test_summary_counts_a_trial_in_report_mode(pool, jobs):
    jobs["recovers"].wait(is_stuck, "the verdict")
    pool.user("echo > pipe")
    jobs["recovers"].wait(lambda ad: ad.get("ChirpWatchdogRecoveries"), "the recovery")
    pool.user("touch end")
    for name in ("recovers", "healthy", "unwatched"):
        jobs[name].completed()
    since = jobs["hangs"].wait(is_stuck, "the verdict")["ChirpWatchdogStuckSince"]
    for where in ("", REMOTE):
        before = int(time.time())
        found = ask(pool, f"summary -constraint Trial {where}")
        assert [found[key] for key in ("watched", "stuck", "recovered", "ended_well")] == [3, 2, 1, 2]
        assert 3 * (before - since) - 0.01 <= found["core_hours_stuck"] * 3600 <= 3 * (time.time() - since)
        assert (found["suggested_timeout"], found["owners"]) == (None, {"jobuser": 2})

    pool.user(f"condor_rm {jobs['hangs'].id}")
    wait_for(lambda: pool.user(f"condor_history -af Owner {jobs['hangs'].id}").stdout, "the history", 60, 0.5)
    stood = jobs["hangs"].ad()["EnteredCurrentStatus"] - since
    assert ask(pool, "summary -constraint Trial")["core_hours_stuck"] * 3600 == pytest.approx(3 * stood, abs=6)
    assert "Too few jobs" in say(pool, "summary -constraint Trial")
    assert "went on by itself once" in say(pool, f"why {jobs['recovers'].id}")


@pytest.mark.parametrize(
    ("words", "is_whole"),
    [("", True), (REMOTE, False), (f"{REMOTE} --since 1d", True), (f"{REMOTE} -constraint 'ProcId == 0'", False)],
)
def test_summary_says_when_the_schedd_cut_it_short(pool, words, is_whole):
    found = ask(pool, f"summary {words}")
    assert found["history_cut_short"] != is_whole and (found["watched"] >= len(OLD_JOBS)) == (words == "")
    assert (f"only its latest {SCAN_LIMIT} history" in say(pool, f"summary {words}")) != is_whole


def test_why_does_not_deny_a_job_past_the_scan_limit(pool):
    assert f"Job {OLD_JOBS[0]}.0 is completed" in say(pool, f"why {OLD_JOBS[0]}")
    for words in ("why", "status --history"):
        answer = pool.user(f"condor_watchdog {words} {OLD_JOBS[0]} {REMOTE}", check=False)
        assert answer.returncode == 1 and f"only its latest {SCAN_LIMIT} history" in answer.stderr


def test_the_history_is_asked_of_the_schedd_where_its_file_is_private(pool):
    pool.root("chmod o-r /var/spool/condor/history")
    try:
        found = ask(pool, "summary -constraint 'Owner == \"old\"'")
    finally:
        pool.root("chmod o+r /var/spool/condor/history")
    assert found["history_cut_short"] and 0 < found["watched"] <= SCAN_LIMIT


def test_a_bad_constraint_gets_one_line(pool):
    answer = pool.user("condor_watchdog summary -constraint 'Owner = ada bo'", check=False)
    assert (answer.returncode, answer.stderr.count("\n")) == (2, 1)


def test_why_on_a_dag_explains_held_and_removed_nodes(pool, jobs):
    dag = jobs["dag"]
    removed = "condor_history -af ClusterId -constraint 'DAGNodeName == \"hangs\"'"
    wait_for(lambda: len(pool.user(removed).stdout.split()) == 2, "both tries", 150, 0.5)
    [deep] = wait_for(lambda: pool.ads('DAGNodeName == "deep" && JobStatus == 5'), "the held node", 150, 0.5)
    why = say(pool, f"why {dag.id}")
    assert "Watched nodes: 3, found stuck: 2." in why and "Node fine" not in why
    assert f"Node deep: job {deep['ClusterId']}.0 is held" in why and re.search(r"Node hangs: job \S+ is removed", why)
    [row] = ask(pool, f"status {dag.cluster}")
    assert (row["dag_node"], row["owner"], row["machine"]) == ("deep", "jobuser", "ep1")
    assert sorted(row["dag_node"] for row in ask(pool, f"status --history {dag.id}")) == ["fine", "hangs", "hangs"]


def test_why_tells_of_the_cause_the_retry_the_output_and_the_post_mortem(pool, jobs):
    job = jobs["twice"]
    job.wait(lambda ad: (ad["JobStatus"], ad.get("NumJobMatches")) == (HELD, 2), "the second hold")
    job.held()
    why = say(pool, f"why {job.id} --stacks")
    assert "What to do next: - Its parts wait for each other" in why and "The try before hung in the same" in why
    assert f"/watchdog.{job.id}-2/" in why and "locking" in why.partition("The post-mortem, ")[2]


def test_a_short_second_run_does_not_inherit_the_verdict(pool, jobs):
    job = jobs["cured"]
    job.wait(lambda ad: ad["JobStatus"] == COMPLETED, "the end")
    wait_for(lambda: pool.user(f"condor_history -af Owner {job.id}").stdout, "the history", 60, 0.5)
    [row] = ask(pool, f"status --history {job.id}")
    assert row["state"] != "stuck" and row["reason"] is None
    assert "verdict was: stuck" not in say(pool, f"why {job.id}")
    found = ask(pool, f"summary -constraint 'ClusterId == {job.cluster}'")
    assert (found["stuck"], found["recovered"], found["exited_well"]) == (1, 0, 0)


def test_a_local_job_is_said_to_be_unwatched(pool, jobs):
    job = jobs["local"]
    [row] = ask(pool, f"status {job.id}")
    assert (row["cannot_publish"], row["lacks_hook"], row["state"]) == (True, False, None)
    for command in ("status", "why"):
        assert "a local universe job cannot publish" in say(pool, f"{command} {job.id}")


def test_the_post_mortem_switch_grants_file_access_only_to_jobs_that_ask_to_be_watched(pool):
    def grants(line):
        ad = pool.submit("true", f"{line}\nhold = true").ad()
        assert ad.get("WantIOProxy", False) == ad.get("WatchdogPostMortem", False)
        return ad.get("WantIOProxy", False)

    assert grants("WatchdogPostMortem = true") and not grants("WatchdogTimeout = 1h")
    pool.root("sed -i 's/^# WATCHDOG_DEFAULT_POST/WATCHDOG_DEFAULT_POST/' /etc/condor/config.d/*; condor_reconfig")
    wait_for(lambda: grants("WatchdogTimeout = 1h"), "the reconfig", 60, 0.5)
    assert [rule.name for rule in RULES.values() if not grants(f"{rule.switch.name} = 1h")] == []
    assert not any(map(grants, ["", "Watchdog = false", "WatchdogTimeout = 1h\nWatchdogPostMortem = false"]))
