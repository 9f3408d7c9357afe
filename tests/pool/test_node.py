"""Two execute points, of which one has a mount that hangs; and a startd that holds stuck jobs by itself."""

import json
import re
import shutil
import subprocess

import pytest

from tests.pool.pool import COMPLETED, HELD, HOLD_POLICY, HOME, RUNNING, Pool
from tests.released.names import MACHINE_ATTRIBUTES
from tests.support import PROJECT, Unavailable
from tests.support.waiting import wait_for

pytestmark = pytest.mark.pool

FILE = "/etc/condor/config.d/99-watchdog-execute.conf"
SITE = """
NUM_CPUS = 8
START = TARGET.Banned =!= true
PREEMPT = TARGET.Greedy =?= true
WANT_HOLD = TARGET.Greedy =?= true
WANT_HOLD_SUBCODE = 42
SHADOW_QUEUE_UPDATE_INTERVAL = 3
"""
POLICY = ("START", "PREEMPT", "WANT_HOLD", "WANT_HOLD_SUBCODE", "WANT_SUSPEND", "MAXJOBRETIREMENTTIME")
RETRY = """
WatchdogTimeout = 6s
WatchdogAction = retry
WatchdogRetries = 9
rank = Machine == "ep2"
requirements = MY.NumJobStarts > 0 || MY.JobStatus != 1 || TARGET.Machine == "ep2"
"""
FORGES = """
for name in State Cause; do /usr/libexec/condor/condor_chirp set_job_attr_delayed ChirpWatchdog$name '"stuck"'; done
echo $PPID > /home/jobuser/starter; sleep 600
"""
# A job has a /dev/shm of its own, so it takes its owner's shell to forge a note.
FORGES_A_NOTE = """
starter=$(cat starter); startd=$(ps -o ppid= -p $starter | tr -d ' ')
devices=$(awk '{printf "\\"%s\\", ", $3}' /proc/self/mountinfo)
note=/dev/shm/.condor_watchdog-note-$startd-$starter-$(cut -d' ' -f22 /proc/$starter/stat)
echo "{\\"is_stuck\\": true, \\"mounts\\": [$devices \\"/data\\"]}" > $note
"""


@pytest.fixture(scope="module")
def pool():
    with Pool(("execute", "access"), SITE) as pool:
        yield pool


def machine(pool, name, attribute):
    said = pool.root(f"condor_status -constraint 'Machine == \"{name}\" && PartitionableSlot' -af {attribute}").stdout
    return said.strip()


def switch_on(pool, line):
    pool.root(f"sed -i 's/^# {line.split()[0]} = .*/{line}/' {FILE}; condor_reconfig")


def test_with_both_switches_off_the_sites_policy_is_untouched(pool):
    question = f"condor_config_val -subsystem startd {' '.join(POLICY)} || true"
    ours = pool.root(question).stdout
    assert ours == pool.root(f"mv {FILE} /tmp/ours; {question}; mv /tmp/ours {FILE}").stdout
    wait_for(lambda: machine(pool, "ep1", "WatchdogHealthy WatchdogStuckJobs") == "true 0", "the node's check", 60, 0.5)


def test_a_job_that_forges_its_results_closes_no_node(pool):
    switch_on(pool, "WATCHDOG_CLOSE_WHEN_SICK = true")
    forger = pool.submit(FORGES, "+Forger = true")
    forger.wait(lambda ad: ad.get("ChirpWatchdogState") == "stuck" and pool.path(f"{HOME}/starter").exists(), "its lie")
    pool.user(FORGES_A_NOTE)
    wait_for(lambda: machine(pool, "ep1", "WatchdogStuckJobs") == "1", "the forged note", 60, 0.5)
    assert machine(pool, "ep1", "WatchdogHealthy") == "true"
    pool.submit("true", "").completed()
    pool.user(f"condor_rm {forger.id}")


@pytest.fixture(scope="module")
def sick_node(pool):
    """Six jobs have hung on ep2, and finished on ep1."""
    server = pool.start_fuse_server("unshare --mount")
    switch_on(pool, "WATCHDOG_CLOSE_WHEN_SICK = true")
    pool.add_execute_point(f"nsenter --target={server} --mount")
    pool.root(f"kill -USR1 {server}")
    jobs = [pool.submit("cat /data/data.log", RETRY) for _ in range(6)]
    pool.submit("true", "Watchdog = false").completed()
    for job in jobs:
        job.wait(lambda ad: ad["JobStatus"] == COMPLETED, "the end of its retries", 300)
    return server, jobs


def test_jobs_finish_elsewhere_and_the_sick_node_closes_and_opens_by_itself(pool, sick_node):
    server, jobs = sick_node
    assert [(job.read("out"), job.ad()["LastRemoteHost"][-3:]) for job in jobs] == [("data\n", "ep1")] * 6
    assert machine(pool, "ep2", "WatchdogHealthy WatchdogDeadMounts") == "false /data"
    assert machine(pool, "ep1", "WatchdogHealthy") == "true"
    waiting = pool.submit("cat /data/data.log", 'requirements = Machine == "ep2"')
    pool.submit("true", "").completed()
    assert waiting.ad()["NumJobStarts"] == 0
    assert int(pool.root("pgrep -c -u condor -f 'condor_watchdog_sweep node'", check=False).stdout) <= 4
    pool.root(f"kill -USR2 {server}")
    waiting.completed()
    assert machine(pool, "ep2", "WatchdogHealthy WatchdogDeadMounts") == "true"


def test_summary_names_the_sick_node_and_not_the_other(pool, sick_node):
    said = pool.user("condor_watchdog summary -constraint 'Forger =!= true'").stdout
    assert re.search(r"Check: +ep2: 6 of its", said) and "ep1" not in said and "1 opted out" in said
    found = json.loads(pool.user("condor_watchdog summary --json -global -constraint 'Forger =!= true'").stdout)
    assert list(found["machines_by_rate"]) == ["ep2", "ep1"] and found["machines_by_rate"]["ep1"]["hangs"] == 0
    assert (found["causes"], found["opted_out"], found["unanswered_schedds"]) == ({"dead mount": 6}, 1, [])
    assert re.search(
        r"Earlier hangs: .* on ep2: dead mount", pool.user(f"condor_watchdog why {sick_node[1][0].id}").stdout
    )


def test_prometheus_takes_the_metrics(pool, sick_node):
    if not shutil.which("promtool"):
        raise Unavailable("this needs promtool")
    metrics = pool.user("condor_watchdog summary --prometheus").stdout
    assert 'htcondor_watchdog_machine_stands_out{machine="ep2"} 1.0' in metrics
    assert subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True).returncode == 0
    assert subprocess.run(["promtool", "check", "rules", PROJECT / "examples/alerts.yml"]).returncode == 0
    assert set(re.findall(r"htcondor_watchdog_\w+", (PROJECT / "examples/alerts.yml").read_text())) <= set(
        re.findall(r"htcondor_watchdog_\w+", metrics)
    )


def test_global_names_the_schedd_that_does_not_answer(pool, sick_node):
    ad = 'MyType = "Scheduler"\nName = "gone"\nMachine = "gone"\nMyAddress = "<127.0.0.1:1>"\n'
    ad += 'CondorVersion = "$CondorVersion: 23.9.6 2024-08-08 $"'
    pool.root(f"echo '{ad}' | condor_advertise UPDATE_SCHEDD_AD")
    wait_for(lambda: "gone" in pool.user("condor_status -schedd -af Name").stdout, "its ad", 30, 0.5)
    answer = pool.user("condor_watchdog status -global --history")
    assert "the schedd gone" in answer.stderr and re.search(rf"^ep1 +{sick_node[1][0].id} ", answer.stdout, re.M)


def test_the_startd_holds_a_stuck_job_and_leaves_the_rest_to_the_site(pool):
    switch_on(pool, "WATCHDOG_HOLD_STUCK_AFTER = 25")
    wait_for(lambda: machine(pool, "ep1", "WatchdogHoldStuckAfter") == "25", "the reconfig", 60, 0.5)
    wait_for(lambda: "undefined" not in machine(pool, "ep1", " ".join(MACHINE_ATTRIBUTES)), "every attribute", 60, 0.5)
    here = 'requirements = Machine == "ep1"\n'
    stuck, unwatched = pool.submit("sleep 600", here + "WatchdogTimeout = 4s"), pool.submit("sleep 600", here)
    greedy = pool.submit("sleep 600", here + "+Greedy = true")
    stuck.running()
    assert "spare cannot reach" in pool.user(f"condor_watchdog spare {stuck.id}").stdout
    ad = stuck.held()
    assert (ad["HoldReasonCode"], ad["HoldReasonSubCode"]) == (21, 7005) and "No CPU, I/O or output" in ad["HoldReason"]
    assert ad["EnteredCurrentStatus"] >= ad["ChirpWatchdogStuckSince"] + 25
    assert "1 held by the watchdog" in pool.user(f"condor_watchdog status {stuck.id}").stdout
    assert "the execute point has held it by itself" in pool.user(f"condor_watchdog why {stuck.id}").stdout
    assert greedy.wait(lambda ad: ad["JobStatus"] == HELD, "the site's hold")["HoldReasonSubCode"] == 42
    assert unwatched.ad()["JobStatus"] == RUNNING
    pool.user(f"condor_rm {unwatched.id}")


def test_recipes_exempt_pilots_and_give_each_group_its_timeout(pool):
    pool.root(f'sed \'s/"20m"/"4s"/\' {HOME}/examples/watchdog-by-group.conf > /etc/condor/watchdog.conf')
    student = "accounting_group = students\n" + HOLD_POLICY
    pilot, other = pool.submit("sleep 600", student + "+IsGlidein = true"), pool.submit("sleep 600", HOLD_POLICY)
    pilot.running()
    assert "(timeout 4s)" in pool.submit("sleep 600", student).held()["HoldReason"]
    assert other.wait(lambda ad: ad.get("ChirpWatchdogState") == "ok", "a tick").get("ChirpWatchdogProblem") is None
    assert "ChirpWatchdogState" not in pilot.ad()


def test_a_sites_expression_that_is_undefined_for_a_job_says_so(pool):
    pool.write("/etc/condor/watchdog.conf", "Watchdog = true\nWatchdogTimeout = 2 * ExpectedPause\n")
    ad = pool.submit("sleep 600", "").wait(lambda ad: ad.get("ChirpWatchdogProblem"), "the problem")
    assert "is undefined for this job" in ad["ChirpWatchdogProblem"] and "quotes" not in ad["ChirpWatchdogProblem"]
