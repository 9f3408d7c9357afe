"""Two users on a pool whose site file watches every job. The tests are their steps, in order."""

import json
import re
import shutil

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from condor_watchdog.settings import kinds
from condor_watchdog.tick.options import TABLE
from tests.pool.pool import COMPLETED, HELD, HOME, RUNNING, Pool, PoolJob
from tests.support import PROJECT
from tests.support.waiting import wait_for

pytestmark = pytest.mark.pool
SITE_FILE = "/etc/condor/watchdog.conf"
WATCH_ALL = 'Watchdog = true\nWatchdogTimeout = "2h"\n'
HOLD = "WatchdogTimeout = 8s\nWatchdogAction = hold\n"
SERVER = "127.0.0.1:8099"
FETCH = f"#!/bin/bash\nexec 3<> /dev/tcp/{SERVER.replace(':', '/')}\nread -u 3 answer"
AT_SIGTERM = "#!/bin/sh\ntrap 'seq 5' TERM\nsleep 9999 & while :; do wait; done"
POOL_OF_WORKERS = """#!/usr/bin/python3
import multiprocessing, os
def work(item):
    if item == 3:
        os.kill(os.getpid(), 9)
with multiprocessing.get_context("fork").Pool(4) as pool:
    pool.map(work, range(8))
"""
ON_A_SCREEN = """
import fcntl, os, pty, struct, sys, termios
pid, terminal = pty.fork()
if not pid:
    fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    os.execvp(sys.argv[1], sys.argv[1:])
try:
    while True:
        os.write(1, os.read(terminal, 9999))
except OSError:
    pass
"""


def set_up(pool):
    pool.write(SITE_FILE, WATCH_ALL)
    pool.write("/srv/on_a_screen.py", ON_A_SCREEN)
    listen = (
        f"import socket, time; s = socket.create_server(('127.0.0.1', {SERVER[-4:]}), backlog=99); time.sleep(9999)"
    )
    pool.root(f'useradd --create-home ada; python3 -c "{listen}" &> /dev/null &')


@pytest.fixture(scope="module")
def pool():
    with Pool(("execute", "access"), "WATCHDOG_DEFAULT_ACTION = hold", set_up) as pool:
        yield pool


def submit(pool, user, name, script, commands, count=1):
    folder = f"/home/{user}/{name}"
    pool.user(f"mkdir {folder}", "/", name=user)
    pool.write(f"{folder}/job", script + "\n", 0o755)
    basics = "executable = job\noutput = out\nerror = err\nlog = events\nshould_transfer_files = YES\n"
    pool.write(f"{folder}/job.sub", f"{basics}{commands}\nqueue {count}\n")
    answer = pool.user("condor_submit job.sub", folder, name=user).stdout
    return PoolJob(pool, int(re.search(r"cluster (\d+)", answer)[1]), folder)


@pytest.fixture(scope="module")
def jobs(pool):
    waits = f"#!/bin/sh\necho asking; read answer < {HOME}/answer"
    pool.user("mkfifo answer")
    return {
        "outage": submit(pool, "ada", "outage", FETCH, HOLD, 10),
        "workers": submit(pool, "jobuser", "workers", POOL_OF_WORKERS, HOLD),
        "by the site": submit(pool, "ada", "by_site", "#!/bin/sh\nsleep 9999", ""),
        "waits": submit(pool, "jobuser", "waits", waits, "WatchdogTimeout = 1h"),
        "factory": submit(pool, "jobuser", "factory", "#!/bin/sh\nsleep 9999", f"{HOLD}max_materialize = 2", 7),
        "complains": submit(pool, "jobuser", "complains", AT_SIGTERM, f"{HOLD}job_max_vacate_time = 15"),
        "no output": submit(pool, "ada", "no_output", "#!/bin/sh\ntrue", f"{HOLD}transfer_output_files = missing"),
    }


def say(pool, words, user="jobuser", folder="/"):
    return " ".join(pool.user(f"condor_watchdog {words}", folder, name=user).stdout.split())


def ask(pool, words, user="jobuser"):
    return json.loads(say(pool, f"{words} --json", user))


def screen(pool, words, user):
    text = pool.user(f"python3 /srv/on_a_screen.py condor_watchdog {words}", "/", name=user).stdout
    lines = re.sub(r"\x1b\[[0-9;]*m", "", text).splitlines()
    assert sum(max(1, -(-len(line) // 80)) for line in lines) < 24, text
    return lines


def held_in(pool, job, count):
    def are_held():
        ads = pool.ads(f"ClusterId == {job.cluster} && JobStatus == {HELD} && RemoteHost =?= undefined")
        return len(ads) == count

    wait_for(are_held, f"{count} holds", 150, 0.5)


def test_nothing_says_not_watched_of_a_job_that_the_site_watches(pool, jobs):
    job = jobs["by the site"]
    wait_for(lambda: "2h" in pool.user("condor_status -af WatchdogSiteTimeout").stdout, "the machine's ad", 60, 0.5)
    assert "ChirpWatchdogState" not in job.wait(lambda ad: ad["JobStatus"] == RUNNING, "the start")
    why = say(pool, f"why {job.id}", "ada")
    assert "the site watches it" in why and "Site timeout: 2h" in why and "Site action: hold" in why
    assert job.id in [row["job"] for row in ask(pool, "status", "ada")]
    checked = say(pool, "check job.sub", "ada", job.folder)
    assert "The site watches every job, with WatchdogTimeout = 2h" in checked and "default action is hold" in checked
    assert "not watched" not in why + checked and "warning" not in checked
    assert "Site timeout" not in say(pool, f"why {jobs['waits'].id}")


def test_status_shows_my_jobs(pool, jobs):
    def owners(words, user):
        return {row["owner"] for row in ask(pool, f"status {words}", user)}

    assert (owners("", "ada"), owners("", "jobuser")) == ({"ada"}, {"jobuser"})
    assert owners("", "root") == owners("", "condor") == owners("-allusers", "ada") == {"ada", "jobuser"}
    assert owners("ada", "jobuser") == owners(str(jobs["outage"].cluster), "jobuser") == {"ada"}
    assert owners(f"ada {jobs['waits'].id}", "ada") == {"ada", "jobuser"}
    assert [row["job"] for row in ask(pool, "status -constraint 'ProcId == 9'", "ada")] == [
        f"{jobs['outage'].cluster}.9"
    ]
    assert ask(pool, "status -constraint 'ProcId == 9'") == []


def test_why_fits_a_screen_and_starts_with_what_to_do(pool, jobs):
    job = jobs["workers"]
    job.held()
    lines = screen(pool, f"why {job.id}", "jobuser")
    assert lines[:2] == [f"Job {job.id} is held: the watchdog found it stuck.", "What to do next:"]
    assert any(line.startswith("Where:") and "job:7" in line for line in lines) and "--stacks" in lines[-1]
    assert "Threads, innermost call first" in say(pool, f"why {job.id} --stacks")
    assert "Threads, innermost call first" not in say(pool, f"why {job.id} --stacks", "ada")


def test_an_outage_reads_as_one_event(pool, jobs):
    job, other = jobs["outage"], jobs["workers"]
    held_in(pool, job, 10)
    assert ask(pool, "summary")["waits_for"] == {SERVER: 10} and f"Waits for: {SERVER} 10" in say(pool, "summary")
    both = screen(pool, f"why {job.cluster} {other.id}", "ada")
    assert [line.split()[3:] for line in both if "condor_release" in line][1:] == [[other.id]]
    lines = screen(pool, f"why {job.cluster}", "ada")
    assert re.search(rf"10 jobs \(.*\): silent peer, waiting for\s+{SERVER}", " ".join(lines))
    [command] = [line[line.index("condor_release") :] for line in lines if "condor_release" in line]
    pool.user(f"condor_qedit {job.cluster} Requirements false; {command}", "/", name="ada")
    assert {row["job_status"] for row in ask(pool, f"status {job.cluster}")} == {"idle"}
    assert other.ad()["JobStatus"] == HELD


def test_why_says_that_held_jobs_keep_more_from_being_made(pool, jobs):
    job = jobs["factory"]
    held_in(pool, job, 2)
    for asked in (job.id, job.cluster):
        said = say(pool, f"why {asked}")
        assert "max_materialize = 2, so no more are made" in said and "5 to come" in said


def test_what_a_job_prints_at_its_kill_signal_is_no_recovery(jobs):
    ad = jobs["complains"].held()
    assert (ad["ChirpWatchdogState"], ad["ChirpWatchdogRecoveries"], ad["ChirpWatchdogEpisodes"]) == ("stuck", 0, 1)


def test_a_hold_of_htcondors_is_nobodys_policy(pool, jobs):
    job = jobs["no output"]
    job.wait(lambda ad: ad["JobStatus"] == HELD, "the hold")
    why = say(pool, f"why {job.id}", "ada")
    assert "held, but not by the watchdog" in why and "missing" in why and "policy" not in why


def test_summary_counts_a_wait_that_ends_with_the_exit_and_no_false_hold_as_a_saving(pool, jobs):
    job = jobs["waits"]
    script = f"#!/bin/sh\nread answer < {HOME}/answer"
    slow = submit(
        pool,
        "jobuser",
        "false_hold",
        script,
        "WatchdogTimeout = 8s\nWatchdogAction = report\nWatchdogPostMortem = true",
    )
    wait_for(lambda: f"watchdog.{slow.id}.txt" in slow.files(), "the verdict", 150, 0.5)
    slow.wait(lambda ad: ad.get("ChirpWatchdogState") == "stuck", "the verdict")
    pool.user("printf 'a\\nb\\n' > answer")
    assert job.completed()["ChirpWatchdogLongestQuiet"] >= 8 and slow.completed()
    wait_for(lambda: len(ask(pool, "status --history")) == 2, "the history", 60, 0.5)
    assert ask(pool, "status --history", "ada") == [] and len(ask(pool, "status --history", "root")) == 2
    found = ask(pool, f"summary -constraint 'JobStatus == {COMPLETED}'")
    assert (found["ended_well"], found["stuck"], found["core_hours_stuck"]) == (2, 1, 0)


def test_a_site_file_that_chooses_its_jobs_is_asked_for_each(pool, jobs):
    mine = submit(pool, "jobuser", "exempt", "#!/bin/sh\nsleep 9999", "requirements = false")
    adas = submit(pool, "ada", "chosen", "#!/bin/sh\nsleep 9999", "requirements = false")
    pool.write(SITE_FILE, WATCH_ALL.replace("true", 'Owner == "ada"'))
    wait_for(lambda: "2h" not in pool.user("condor_status -af WatchdogSiteTimeout").stdout, "the machine's ad", 60, 0.5)
    assert "is not watched" in say(pool, f"why {mine.id}") and "the site watches it" in say(pool, f"why {adas.id}")
    listed = [row["job"] for row in ask(pool, "status -allusers")]
    assert adas.id in listed and mine.id not in listed


def refusal(pool, lines, user="ada"):
    pool.write("/srv/try.sub", f"executable = /bin/true\nhold = true\n{lines}\nqueue\n")
    done = pool.user("condor_submit -terse /srv/try.sub", f"/home/{user}", check=False, name=user)
    return done.stderr if done.returncode else ""


@pytest.mark.parametrize(
    "line",
    [
        *(f"WatchdogTimeout = {it}" for it in ("0:20", "soon", "0", "0s", "1h30", "-5", "1,5h", "00:61:00", "1 month")),
        *(f"+WatchdogTimeout = {it}" for it in ('"0:20"', '""', "0", "0.0", "-60", "true", "soon")),
        *(f"{it.name} = soon" for it in TABLE if it.kind in (kinds.TIMEOUT, kinds.DURATION)),
    ],
)
def test_a_time_that_cannot_be_read_is_refused(pool, line):
    said = refusal(pool, line)
    assert f"{line.lstrip('+').split()[0]} = " in said and "is no time that the watchdog can use" in said


@pytest.mark.parametrize(
    "lines",
    [
        *(f"WatchdogTimeout = {it}" for it in ("3600", "1.5H", "1 hour 30 Mins", "1h\t30m", '"2d"', "100:5:07", ".5w")),
        *(f"+WatchdogTimeout = {it}" for it in ("3600", "1.5e3", '" 90s "', "2 * 3600", "NumJobStarts * 3600")),
        *(f"+WatchdogTimeout = {it}" for it in ("undefined", "MachineAttrLimit0", '"$$(Limit)"', 'true ? "1h" : "x"')),
        '+limit = "1h"\n+WatchdogTimeout = limit',
        "WatchdogGrace = 0\nWatchdogErrorTimeout = 0s\n+WatchdogProbeInterval = 0",
        "WatchdogTimeout = soon\nWatchdog = false",
        "WatchdogTimeout =",
    ],
)
def test_every_time_that_can_be_read_passes(pool, lines):
    assert refusal(pool, lines, "jobuser") == ""


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["0", "1", "07", "60", ".", ":", " ", "h", "m", "S", "ec", "ins"]), max_size=6))
def test_the_access_point_and_the_tick_agree(pool, parts):
    try:
        is_read = bool(kinds.TIMEOUT.parse("".join(parts)))
    except ValueError as why:
        assume("too long" not in str(why))  # no job outlives such a timeout
        is_read = False
    assert bool(refusal(pool, f'+WatchdogTimeout = "{"".join(parts)}"')) != is_read


def test_check_only_warns_of_a_list_that_a_pre_script_writes(pool):
    shutil.copy(PROJECT / "tests/data/pre_writes_list.dag", pool.path("/srv"))
    said = say(pool, "check pre_writes_list.dag", "ada", "/srv")
    assert "warning: node a" in said and "made_by_pre.txt" in said and "error" not in said
