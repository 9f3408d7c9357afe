"""A hold brings the work home, comes with a warning, and never loses a job."""

import json
import re

import pytest

from tests.pool import image
from tests.pool.pool import HELD, HOME, RUNNING, Pool, PoolJob
from tests.support import PROJECT, Unavailable
from tests.support.waiting import wait_for

pytestmark = pytest.mark.pool

FILE = "/etc/condor/config.d/99-watchdog-access.conf"
CONFIG = f"""
SINGULARITY = {image.APPTAINER}/bin/apptainer
SINGULARITY_TARGET_DIR = /srv
STARTER.USE_PID_NAMESPACES = false
MAIL = /usr/local/bin/mail
"""
HOLD = "WatchdogTimeout = 8s\nWatchdogAction = hold\n"
WORK = "echo to stdout; echo to stderr >&2; echo half > partial\n"
HANG = WORK + "sleep 600"
CHECKPOINTS = f"""
[ -e state ] || {{ echo good > state; exit 85; }}
[ -e {HOME}/resumed ] && {{ cat state; exit 0; }}
touch {HOME}/resumed; echo torn > state; sleep 600
"""
NOTES_SIGNALS = "trap 'echo signalled >> {0}/signals' TERM; while :; do sleep 600 & wait; done"


def prepare(pool):
    pool.write("/usr/local/bin/mail", '#!/bin/sh\ncat > /dev/null; echo "$2" >> /tmp/mails\n', 0o755)
    pool.write("/tmp/mails", "", 0o666)
    if pool.path(image.APPTAINER).exists():
        pool.build_image("/srv/image")


@pytest.fixture(scope="module")
def pool():
    with Pool(("execute", "access"), CONFIG, prepare) as pool:
        yield pool


@pytest.fixture(scope="module")
def jobs(pool):
    inputs = {"db": "original\n", "table": "original\n"}
    with_inputs = HOLD + "transfer_input_files = db, table\n"
    dag = pool.prepare(HANG, '+WatchdogTimeout = "8s"\n+WatchdogAction = "hold"', {"one.dag": "JOB one job.sub\n"})
    dagman = int(re.search(r"cluster (\d+)", pool.user("condor_submit_dag one.dag", dag).stdout)[1])
    found = {
        "plain": pool.submit(HANG, HOLD + "notification = Error"),
        "named": pool.submit(
            "mkdir -p folder/sub; echo deep > folder/sub/a; mkfifo folder/pipe\n" + HANG,
            HOLD + "transfer_output_files = partial, never, folder, no/such/file, absent/",
        ),
        "odd files": pool.submit("mkfifo pipe; ln -s nowhere link\n" + HANG, HOLD),
        "exits 0": pool.submit(WORK + "trap 'echo bye > farewell; exit 0' TERM; sleep 600 & wait", HOLD),
        "ignores": pool.submit("trap '' TERM\n" + HANG, HOLD),
        "kill_sig": pool.submit(
            WORK + "trap 'echo got it; exit 3' USR1; sleep 600 & wait", HOLD + "kill_sig = SIGUSR1"
        ),
        "max_retries": pool.submit(HANG, HOLD + "max_retries = 3"),
        "at eviction": pool.submit(
            HANG, HOLD + "when_to_transfer_output = ON_EXIT_OR_EVICT\ntransfer_output_files = partial, never"
        ),
        "retry": pool.submit(HANG, "WatchdogTimeout = 8s\nWatchdogAction = retry\nWatchdogRetries = 1"),
        "changed input": pool.submit("echo more >> db\n" + HANG, with_inputs, inputs),
        "declared input": pool.submit(
            "echo more >> db\n" + HANG, with_inputs + "transfer_output_files = db, table, partial", inputs
        ),
        "input changed at the end": pool.submit(
            WORK + "trap 'echo torn > db; echo torn > new; mv new table; sleep 1; exit' TERM; sleep 600 & wait",
            with_inputs,
            inputs,
        ),
        "checkpoints": pool.submit(CHECKPOINTS, HOLD + "checkpoint_exit_code = 85\ntransfer_checkpoint_files = state"),
        "shared": pool.submit(HANG, HOLD + "should_transfer_files = NO"),
        "no stderr": pool.submit(HANG, HOLD + "error = /dev/null"),
        "success code": pool.submit(HANG, HOLD + "success_exit_code = 0"),
        "recovers": pool.submit("sleep 24; echo done", "WatchdogTimeout = 30s\nWatchdogAction = hold"),
    }
    if pool.path(image.APPTAINER).exists():
        found["apptainer"] = pool.submit(HANG, HOLD + "container_image = /srv/image/\ntransfer_container = false")
    [node] = wait_for(lambda: pool.ads(f"DAGManJobId == {dagman}"), "the node", 90, 0.5)
    return {**found, "dag": PoolJob(pool, node["ClusterId"], dag)}


def assert_held_with_its_work(job, runs=1):
    ad = job.held()
    assert (ad["HoldReasonCode"], ad["HoldReasonSubCode"], ad["NumJobMatches"]) == (26, 7005, runs)
    assert ad["HoldReason"].startswith("No CPU, I/O or output") and f"condor_watchdog why {job.id}" in ad["HoldReason"]
    assert job.read("out").startswith("to stdout\n") and job.read("partial") == "half\n"
    assert re.match(r"to stderr\n+Post-mortem of job .*sleep.*Unfinished[^\n]*partial", job.read("err"), re.S)
    assert job.events().count("Job was held") == runs


@pytest.mark.parametrize(
    "name",
    ["plain", "named", "odd files", "exits 0", "ignores", "kill_sig", "max_retries", "at eviction", "dag", "apptainer"],
)
def test_held_once_with_its_work_at_home(jobs, name):
    if name not in jobs:
        raise Unavailable("Apptainer comes from conda-forge, which needs micromamba")
    assert_held_with_its_work(jobs[name])


def test_nothing_is_made_up_for_a_missing_output(jobs):
    job = jobs["named"]
    job.held()
    assert job.read("folder/sub/a") == "deep\n" and not {"never", "file", "no"} & set(job.files())
    assert re.search("Missing.*never", job.read("err"))


def test_the_job_can_act_on_its_own_signal(jobs):
    assert jobs["exits 0"].held() and jobs["exits 0"].read("farewell") == "bye\n"
    assert jobs["kill_sig"].held() and jobs["kill_sig"].read("out").endswith("got it\n")


def test_one_hold_sends_one_mail_or_two(pool, jobs):
    """The shadow mails whenever its policy fires, and its periodic check may come once more before it exits."""
    jobs["plain"].held()
    assert wait_for(lambda: pool.read("/tmp/mails").count("Condor Job"), "the mail") <= 2


def test_retry_keeps_its_count_and_remembers_each_hang(pool, jobs):
    job = jobs["retry"]
    job.wait(lambda ad: (ad["JobStatus"], ad.get("NumJobMatches")) == (HELD, 2), "the second hold")
    assert_held_with_its_work(job, runs=2)
    [row] = json.loads(pool.user(f"condor_watchdog status --json {job.id}").stdout)
    assert [hang["machine"] for hang in row["hangs"]] == ["ep1", "ep1"]


@pytest.mark.parametrize("name", ["changed input", "declared input", "input changed at the end"])
def test_no_input_is_overwritten(jobs, name):
    job = jobs[name]
    assert_held_with_its_work(job)
    assert job.read("db") == job.read("table") == "original\n"
    assert job.pool.path(f"{job.folder}/table").stat().st_mode & 0o200
    if name == "changed input":
        assert job.read("db.unfinished") == "original\nmore\n" and "table.unfinished" not in job.files()


def test_a_checkpoint_is_safe(pool, jobs):
    job = jobs["checkpoints"]
    job.held()
    assert "last checkpoint is safe" in pool.user(f"condor_watchdog why {job.id}").stdout
    pool.user(f"condor_release {job.id}")
    job.completed(holds=1)
    assert job.read("out") == "good\n"


def test_without_file_transfer_the_stderr_gets_the_post_mortem_once(jobs):
    job = jobs["shared"]
    assert "ChirpWatchdogEnded" not in job.held() and job.read("err").count("Post-mortem of job") == 1


@pytest.mark.parametrize("name", ["plain", "shared", "no stderr"])
def test_why_shows_the_post_mortem_and_what_came_home(pool, jobs, name):
    jobs[name].held()
    said = pool.user(f"condor_watchdog why {jobs[name].id}").stdout
    assert "Threads, innermost call first" in said and "ON_EXIT_OR_EVICT" not in said
    assert ("have come home, unfinished" in said) == (name != "shared")


def test_with_a_success_exit_code_why_says_what_is_true(pool, jobs):
    job = jobs["success code"]
    job.held()
    said = pool.user(f"condor_watchdog why {job.id}").stdout
    is_home = "out" in job.files() and job.read("out") == "to stdout\n"
    assert is_home == (pool.version >= (25,)) == ("stdout and stderr have come home" in said)


def test_a_job_that_recovers_after_its_warning_ends_as_if_unwatched(jobs):
    job = jobs["recovers"]
    job.completed()
    assert (job.read("out"), job.read("err")) == ("done\n", "")
    assert len(re.findall(rf"it will be held in .* condor_watchdog spare {job.id}", job.events())) == 1


def noting(pool, commands):
    folder = pool.prepare("", commands)
    pool.write(f"{folder}/job.sh", f"#!/bin/sh\n{NOTES_SIGNALS.format(folder)}\n", 0o755)
    return pool.submit_file(folder, "job.sub")


def test_a_job_that_is_spared_after_its_warning_is_never_signalled(pool):
    spared, reporting = (
        noting(pool, "WatchdogTimeout = 30s\nWatchdogAction = hold"),
        noting(pool, "WatchdogTimeout = 4s\n+WantRemoteUpdates = true"),
    )
    spared.wait(lambda ad: "ChirpWatchdogDueAt" in ad, "the warning")
    assert re.search(r"no work for \w+, to be held in", pool.user(f"condor_watchdog status {spared.id}").stdout)
    assert "to be held in" in pool.user(f"condor_watchdog why {spared.id}").stdout
    pool.user(f"condor_watchdog spare {spared.id}")
    for job in (spared, reporting):
        ad = job.wait(lambda ad: ad.get("ChirpWatchdogState") == "stuck", "the verdict")
        assert ad["JobStatus"] == RUNNING and "ChirpWatchdogEnded" not in ad and "signals" not in job.files()


def test_spare_says_when_it_comes_too_late(pool):
    job = noting(pool, HOLD)
    job.wait(lambda ad: "ChirpWatchdogEnded" in ad, "the ending")
    answer = pool.user(f"condor_watchdog spare {job.id}", check=False)
    assert answer.returncode == 1 and "too late" in answer.stderr
    job.held()


def test_a_slow_transfer_is_not_cut_short(pool):
    """The shadow waits for the test to read a named pipe that has an output's name."""
    job = pool.submit("head -c 3000000 /dev/zero > large\n" + HANG, HOLD + "hold = true")
    pool.user(f"mkfifo large; condor_release {job.id}", job.folder)
    began = job.wait(lambda ad: ad.get("TransferringOutput"), "the transfer")["ServerTime"]
    assert job.wait(lambda ad: ad["ServerTime"] > began + 12, "four ticks")["JobStatus"] != HELD
    assert pool.user("wc -c < large", job.folder).stdout == "3000000\n"
    assert_held_with_its_work(job)


def test_under_pid_namespaces(pool):
    pool.root("echo STARTER.USE_PID_NAMESPACES = true > /etc/condor/config.d/50-pids.conf")
    try:
        job = pool.submit("echo $PPID > parent\n" + HANG, HOLD)
        job.running()
    finally:
        pool.root("rm /etc/condor/config.d/50-pids.conf")
    assert_held_with_its_work(job)
    assert job.read("parent") == "1\n"


def test_other_config_files_of_the_access_point_lose_no_job(pool, jobs):
    """This one comes last."""
    for name in ("retry", "checkpoints"):
        jobs[name].wait(lambda ad: ad["JobStatus"] != RUNNING, "its end")
    marked = pool.submit(HANG, HOLD + "hold = true")
    pool.write(FILE, (PROJECT / "tests/released/access-1.1.conf").read_text())
    pool.root("condor_reconfig")
    probe = pool.prepare("true", HOLD + "hold = true")
    wait_for(lambda: "HoldAtExitForWatchdog" not in pool.submit_file(probe, "job.sub").ad(), "the reconfig", 60, 0.5)
    assert "ChirpWatchdogEnded" not in pool.submit(HANG, HOLD).held()

    pool.root(f"rm {FILE}; condor_reconfig")
    unmarked = noting(pool, '+WatchdogTimeout = "4s"\n+WatchdogAction = "hold"\n+WantRemoteUpdates = true')
    pool.user(f"condor_release {marked.id}")
    marked.wait(lambda ad: ad["JobStatus"] == HELD and "ChirpWatchdogEnded" in ad, "the guard's hold")
    assert marked.read("partial") == "half\n"
    assert unmarked.wait(lambda ad: ad.get("ChirpWatchdogState") == "stuck", "the verdict")["JobStatus"] == RUNNING
    assert "signals" not in unmarked.files()
