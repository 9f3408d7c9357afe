"""A job that leaves its slot has its work in a new folder at home, and nothing else there has changed."""

import json
import re
import shutil
import subprocess

import pytest

from tests.pool import image
from tests.pool.pool import COMPLETED, HELD, HOME, REMOVED, RUNNING, Pool
from tests.support import Unavailable

pytestmark = pytest.mark.pool

CONFIG = f"""
SINGULARITY = {image.APPTAINER}/bin/apptainer
SINGULARITY_TARGET_DIR = /srv
STARTER.USE_PID_NAMESPACES = false
"""
TIMEOUT = "WatchdogTimeout = 8s\n"
HOLD = TIMEOUT + "WatchdogAction = hold\n"
WORK = "echo to stdout; echo to stderr >&2; echo half > partial\n"
HANG, WAITS = WORK + "sleep 600", WORK + "sleep 600 & wait"
# Every job's folder has these, as after an earlier run that went well.
AT_HOME = {name: f"good {name}\n" for name in ("out", "err", "partial", "db", "results.tar")}
WITH_DB = HOLD + "transfer_input_files = db\n"
AT_EVICTION = "when_to_transfer_output = ON_EXIT_OR_EVICT\ntransfer_output_files = partial, never\n"
CHECKPOINTS = f"""
[ -e state ] || {{ echo good > state; echo early > notes; exit 85; }}
[ -e {HOME}/resumed ] && {{ cat state; exit 0; }}
touch {HOME}/resumed; echo torn > state
"""
SQLITE = """python3 -c '
import sqlite3, time
db = sqlite3.connect("db.sqlite")
db.executescript("pragma journal_mode = wal; insert into t values (2)")
time.sleep(600)'
"""
SET_UP = """
python3 -c 'import sqlite3; sqlite3.connect("db.sqlite").executescript("create table t (a); insert into t values (1)")'
ln -s db linked; printf 'JOB one job.sub\\nSCRIPT POST one /usr/bin/test -s result\\n' > one.dag
"""
ENVIRONMENT = """
import tarfile
with tarfile.open("/srv/env.tar", "w") as archive:
    for number in range(30000):
        archive.addfile(tarfile.TarInfo(f"env/lib/{number // 100}/{number}.py"))
"""
JAVA = """public class Fit {
    public static void main(String[] words) throws Exception {
        new java.util.concurrent.CountDownLatch(1).await();
    }
}"""
JOBS = {
    "plain": (HANG, HOLD),
    "named outputs, one missing": (HANG, HOLD + "transfer_output_files = partial, never"),
    "output_destination": (HANG, HOLD + "output_destination = file:///tmp/"),
    "success_exit_code": (HANG, HOLD + "success_exit_code = 0"),
    "own policy": (HANG, TIMEOUT + "WatchdogPostMortem = true\nperiodic_remove = ChirpWatchdogStuck"),
    "remove": (HANG, TIMEOUT + "WatchdogAction = remove"),
    "saves its input at SIGTERM": (
        "trap 'echo torn > db; exit 0' TERM\n" + WAITS,
        WITH_DB + "transfer_output_files = db",
    ),
    "SQLite": (WORK + SQLITE, HOLD + "transfer_input_files = db.sqlite\nenvironment = PATH=/usr/bin"),
    "linked input": ("echo more >> linked\n" + HANG, HOLD + "transfer_input_files = linked"),
    "dataflow": (HANG, WITH_DB + "transfer_output_files = partial, result\nskip_if_dataflow = true"),
    "max_retries": (HANG, HOLD + "max_retries = 3"),
    "singularity_job.sh": (WAITS, HOLD + "executable = singularity_job.sh"),
    "tar wrapper": (
        "tar xf env.tar; mkdir results; echo 1 > results/a; echo secret > my.token\n"
        f"trap 'sleep 15; tar cf results.tar results; touch {HOME}/packed' TERM\n" + WAITS,
        HOLD + "transfer_input_files = /srv/env.tar\ntransfer_output_files = results.tar\njob_max_vacate_time = 60",
    ),
    "at eviction": (HANG, HOLD + AT_EVICTION),
    "removed at eviction": (HANG, TIMEOUT + AT_EVICTION + "WatchdogAction = remove"),
    "checkpoints": (CHECKPOINTS + HANG, HOLD + "checkpoint_exit_code = 85\ntransfer_checkpoint_files = state"),
    "apptainer": (HANG, HOLD + "container_image = /srv/image/\ntransfer_container = false"),
}


def prepare(pool):
    pool.write("/srv/pack.py", ENVIRONMENT)
    pool.root("python3 /srv/pack.py")
    if pool.path(image.APPTAINER).exists():
        pool.build_image("/srv/image")


@pytest.fixture(scope="module")
def pool():
    with Pool(("execute", "access"), CONFIG, prepare) as pool:
        yield pool


def files_in(pool, folder):
    paths = (path for path in pool.path(folder).iterdir() if not re.match(r"events|watchdog\.|one\.dag\.", path.name))
    return {path.name: (path.read_bytes(), path.lstat().st_mode, path.lstat().st_mtime_ns) for path in paths}


def submit(pool, script, commands, dag=False):
    folder = pool.prepare(script, commands, {**AT_HOME, "singularity_job.sh": f"#!/bin/sh\n{script}\n"})
    pool.user(SET_UP, folder)
    before = files_in(pool, folder)
    job = pool.submit_dag(folder, "one.dag") if dag else pool.submit_file(folder, "job.sub")
    job.before = before
    return job


@pytest.fixture(scope="module")
def jobs(pool):
    has_apptainer = pool.path(image.APPTAINER).exists()
    return {
        **{name: submit(pool, *job) for name, job in JOBS.items() if has_apptainer or name != "apptainer"},
        "dag": submit(pool, "echo half > result\n" + HANG, '+WatchdogTimeout = "8s"\n+WatchdogAction = "hold"', True),
        "retry": submit(pool, "echo $$ > pid\n" + HANG, TIMEOUT + "WatchdogAction = retry\nWatchdogRetries = 1"),
        "shared": pool.submit(HANG, HOLD + "should_transfer_files = NO"),
        "spooled": pool.submit_file(pool.prepare(HANG, HOLD), "job.sub", "-spool"),
        "recovers": pool.submit("sleep 24; echo done", "WatchdogTimeout = 30s\nWatchdogAction = hold"),
        "spared": pool.submit("sleep 600", "WatchdogTimeout = 60s\nWatchdogAction = remove"),
    }


def assert_has_its_work(job, suffix=""):
    copy = job.copy(suffix)
    assert [copy[name] for name in ("stdout", "stderr", "files/partial")] == ["to stdout\n", "to stderr\n", "half\n"]
    assert copy["post-mortem.txt"].startswith(f"Post-mortem of job {job.id}") and "partial" in copy["contents.txt"]
    assert job.pool.path(f"{job.folder}/watchdog.{job.id}{suffix}").stat().st_mode & 0o777 == 0o700


def test_a_job_that_is_spared_after_its_warning_stays_and_gets_no_copy(pool, jobs):
    job = jobs["spared"]
    job.wait(lambda ad: "ChirpWatchdogDueAt" in ad, "the warning")
    status, why, _ = pool.user(
        f"for each in status why spare; do condor_watchdog $each {job.id}; echo ==; done"
    ).stdout.split("==\n", 2)
    assert re.search(r"no work for \w+, to be removed in", status) and f"{job.folder}/watchdog.{job.id}/" in why
    ad = job.wait(lambda ad: ad.get("ChirpWatchdogState") == "stuck", "the verdict")
    assert ad["JobStatus"] == RUNNING and not job.copy()


@pytest.mark.parametrize("name", JOBS)
def test_it_leaves_with_its_work_copied_and_all_else_at_home_unchanged(pool, jobs, name):
    if name not in jobs:
        raise Unavailable("Apptainer comes from conda-forge, which needs micromamba")
    job = jobs[name]
    if "remove" in JOBS[name][1]:
        ad = job.wait(lambda ad: ad["JobStatus"] == REMOVED and "LastRemoteHost" in ad, "the removal")
    else:
        ad = job.held()
        assert f"Held by the watchdog; its copy is in watchdog.{job.id}/" in ad["HoldReason"]
    assert ad["ChirpWatchdogSavedIn"] == f"watchdog.{job.id}" and "cop" not in (ad.get("ChirpWatchdogProblem") or "")
    assert (ad["NumJobMatches"], ad["NumJobCompletions"]) == (1, 0) and ad["ChirpWatchdogCause"]
    assert_has_its_work(job)
    assert files_in(pool, job.folder) == job.before
    assert len(re.findall(r"^033 ", job.events(), re.M)) <= 8 and len(re.findall(r"^008 ", job.events(), re.M)) <= 1


def test_changed_inputs_are_in_the_copy_and_others_are_not(jobs):
    def files(name):
        jobs[name].held()
        return {path[6:]: text for path, text in jobs[name].copy().items() if path.startswith("files/")}

    assert files("linked input") == {"partial": "half\n", "linked": "good db\nmore\n"}
    assert files("dataflow") == files("apptainer" if "apptainer" in jobs else "plain") == {"partial": "half\n"}
    assert files("SQLite").keys() == {"partial", "db.sqlite", "db.sqlite-wal", "db.sqlite-shm"}
    assert files("checkpoints") == {"partial": "half\n", "state": "torn\n", "notes": "early\n"}
    assert files("tar wrapper") == {"partial": "half\n", "results/a": "1\n"}


def test_a_wrapper_has_its_vacate_time_and_why_says_what_its_copy_lacks(pool, jobs):
    job = jobs["tar wrapper"]
    job.wait(lambda _: pool.path(f"{HOME}/packed").exists(), "its trap")
    said = pool.user(f"condor_watchdog why {job.id} --stacks").stdout
    assert f"Its copy is in {job.folder}/watchdog.{job.id}/." in said and "Threads, innermost call first" in said
    assert "credentials (1)" in said and "only unpacked (30,002)" in said


def test_a_checkpoint_is_safe(pool, jobs):
    job = jobs["checkpoints"]
    job.held()
    assert "last checkpoint is safe" in pool.user(f"condor_watchdog why {job.id}").stdout
    pool.user(f"condor_release {job.id}")
    assert job.wait(lambda ad: ad["JobStatus"] == COMPLETED, "the end")["ExitCode"] == 0 and job.read("out") == "good\n"


def test_a_dag_does_not_pass_on_half_a_result(pool, jobs):
    dag = jobs["dag"]
    [node] = dag.nodes()
    node.held()
    assert_has_its_work(node)
    assert files_in(pool, dag.folder) == dag.before and dag.ad()["JobStatus"] == RUNNING


def test_each_try_has_a_folder_of_its_own(pool, jobs):
    job = jobs["retry"]
    job.wait(lambda ad: (ad["JobStatus"], ad.get("NumJobMatches")) == (HELD, 2), "the second hold")
    assert f"watchdog.{job.id}-2/" in job.held()["HoldReason"] and files_in(pool, job.folder) == job.before
    for suffix in ("", "-2"):
        assert_has_its_work(job, suffix)
    assert job.copy()["files/pid"] != job.copy("-2")["files/pid"]
    [row] = json.loads(pool.user(f"condor_watchdog status --json {job.id}").stdout)
    assert [hang["machine"] for hang in row["hangs"]] == ["ep1", "ep1"] and row["saved_in"] == f"watchdog.{job.id}-2"


@pytest.mark.parametrize("name", ["shared", "spooled"])
def test_a_job_whose_files_need_no_copy_gets_the_post_mortem(pool, jobs, name):
    job = jobs[name]
    job.folder = job.wait(lambda ad: ad["JobStatus"] == HELD and ad.get("LastRemoteHost"), "the hold")["Iwd"]
    assert job.held() and job.copy().keys() == {"post-mortem.txt", "contents.txt"}
    assert name == "spooled" or job.read("err") == "to stderr\n"
    assert "It has only the post-mortem" in pool.user(f"condor_watchdog why {job.id}").stdout


def test_a_job_that_recovers_after_its_warning_ends_as_if_unwatched(jobs):
    job = jobs["recovers"]
    job.completed()
    assert (job.read("out"), job.read("err"), job.copy()) == ("done\n", "", {})
    assert len(re.findall(rf"it will be held in .* condor_watchdog spare {job.id}", job.events())) == 1


def test_a_hung_jvm_is_held_with_its_line(pool, tmp_path):
    if not shutil.which("jlink"):
        raise Unavailable("this needs a JDK")
    (tmp_path / "Fit.java").write_text(JAVA)
    subprocess.run("javac Fit.java && jlink --add-modules java.base --output jre", shell=True, cwd=tmp_path, check=True)
    shutil.copytree(tmp_path, pool.path("/srv/java"), copy_function=shutil.copy)
    pool.root("chmod -R a+rX /srv/java")
    job = pool.submit("exec /srv/java/jre/bin/java -cp /srv/java Fit", HOLD)
    ad = job.held()
    assert "at Fit.java:3 in Fit.main" in ad["HoldReason"] and ad["ChirpWatchdogEpisodes"] == 1
    assert job.copy()["stdout"].count("Full thread dump") == 1 and not job.copy("-2")


def test_under_pid_namespaces(pool):
    pool.root("echo STARTER.USE_PID_NAMESPACES = true > /etc/condor/config.d/50-pids.conf")
    job = pool.submit("echo $PPID > parent\n" + HANG, HOLD)
    job.held()
    assert_has_its_work(job)
    assert job.copy()["files/parent"] == "1\n"
