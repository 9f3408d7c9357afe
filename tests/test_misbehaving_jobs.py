"""A job gains nothing from its tick, and its secrets stay out of its ad. tests/pool has the same under HTCondor."""

import json
import os
import select
import shutil
import socket
import subprocess

import psutil
import pytest

from tests.support import Unavailable
from tests.support.jobs import UNPRIVILEGED, Raw, python

SECRET = "hunter2"
QUICK = {"StallTimeout": 0.4}
DOUBLING = {"A0": "x" * 1000, **{f"A{n + 1}": Raw(f"strcat(A{n}, A{n})") for n in range(24)}}
# Runs a command, and then notes the peak memory of the largest process under it, in kB.
MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[2:])
open(sys.argv[1], "w").write(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
"""


@pytest.fixture
def hidden(job):
    """A file of the machine's, and the start of a command that puts a job where it cannot see that file."""
    if os.geteuid():
        raise Unavailable("a mount namespace needs root")
    (job.folder / "host").mkdir()
    (path := job.folder / "host/log").write_text(f"FATAL {SECRET}\n")
    return path, ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', path.parent]


def everything_published(watcher):
    return str(watcher.results) + str(watcher.starter.files if watcher.starter else "")


@pytest.mark.parametrize(
    ("script", "settings"),
    [
        ("ln -sf {path} _condor_stdout", {}),
        ("ln -sf ../host/log _condor_stderr", {}),
        ("ln -sf /proc/1/root{path} _condor_stdout", {}),
        ("ln -s {path.parent} logs", {"LogFiles": "logs/*"}),
        ("true", {"LogFiles": "{path}"}),
    ],
)
@pytest.mark.parametrize("ad", [{}, {"WantDocker": True}, {"WantContainer": True}], ids=["mounts", "Docker", "image"])
def test_no_link_leads_a_tick_out_of_the_jobs_view(job, hidden, script, settings, ad):
    path, through = hidden
    job.ad.update(ad)
    job.start(script.format(path=path) + "; exec sleep 600", through).settle("sleep")
    settings = {name: value.format(path=path) for name, value in settings.items()}
    more = {"Files": "never", "FileTimeout": 0.3, "LogLines": 3, "PostMortem": True}
    watcher = job.watch(chirp=True, ErrorPattern="FATAL", **more, **settings)
    watcher.tick()
    path.write_text(f"FATAL {SECRET} again\n")
    watcher.until_state("stuck")
    job.kill()
    job.ad["JobState"] = "Exited"
    path.write_text(f"FATAL {SECRET} once the job has gone\n")
    watcher.tick()
    assert watcher.starter.files and SECRET not in everything_published(watcher)


def test_link_that_the_job_can_follow_is_followed(job, hidden):
    path, _ = hidden
    job.start(f"ln -sf {path} _condor_stdout; exec sleep 600").settle("sleep")
    assert SECRET in job.watch(ErrorPattern="FATAL").tick()["LogMatch"]


def test_output_that_only_the_starter_could_open_is_read(job, hidden):
    job.stdout, through = hidden
    job.ad["Out"] = job.stdout
    assert SECRET in job.start_idle(through).watch(ErrorPattern="FATAL").tick()["LogMatch"]


def test_contained_job_cannot_add_a_stranger_to_its_processes(job, hidden):
    job.ad["WantContainer"] = True
    watcher = job.start_idle(hidden[1]).watch(**QUICK)
    watcher.tick()
    with subprocess.Popen([*UNPRIVILEGED, "cat"], stdin=subprocess.PIPE, cwd="/") as stranger:
        state = watcher.state()
        processes = state["execution"]["probes"]["processes"]["sample"]["processes"]
        with open(f"/proc/{stranger.pid}/stat") as stat:
            processes.append([stranger.pid, 1, int(stat.read().split()[21]), *processes[0][3:]])
        (watcher.state_folder / "state.json").write_text(json.dumps(state))
        assert str(stranger.pid) not in watcher.until_state("stuck")["Evidence"]


def test_tick_does_not_connect_to_a_socket_of_the_jobs(job):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        watcher = job.start(["sleep", "600"], pass_fds=[listener.fileno()]).settle("sleep").watch(chirp=True)
        watcher.starter.config.write_text(f"127.0.0.1 {listener.getsockname()[1]} c00c1e\n")
        assert "not the starter's" in watcher.tick()["Problem"]
        assert select.select([listener], [], [], 0)[0] == []


def test_tick_ignores_the_host_that_the_job_has_written(job):
    watcher = job.start_idle().watch(chirp=True)
    port = int(watcher.starter.config.read_text().split()[1])
    watcher.starter.config.write_text(f"no.such.host.invalid {port} c00c1e\n")
    assert watcher.tick()["Problem"] is None and watcher.starter.take()


def test_chirp_config_that_is_a_link_is_refused(job):
    watcher = job.start_idle().watch(chirp=True)
    watcher.starter.config.symlink_to(watcher.starter.config.rename(job.folder / "anothers"))
    assert "does not take chirp updates" in watcher.tick()["Problem"] and not watcher.starter.take()


def watch_with_probe(job, script):
    (job.sandbox / "probe").write_text(f"#!/bin/sh\n{script}\n")
    (job.sandbox / "probe").chmod(0o755)
    watcher = job.watch(Probe="probe")
    watcher.site_file.write_text("AllowProbe = true")
    return watcher


def test_no_probe_runs_for_a_container_behind_a_sites_wrapper(job):
    job.start_idle(through=["env", "APPTAINERENV__CONDOR_SLOT=slot1"])
    assert "container" in watch_with_probe(job, "touch ran").tick()["Problem"] and not (job.sandbox / "ran").exists()


@pytest.mark.parametrize("signal", ["KILL", "STOP"])
def test_probe_that_turns_on_its_parent_leaves_nothing_behind(job, signal):
    script = f"setsid sleep 600 & echo $! $$ > pids; kill -{signal} $PPID; exec sleep 600"
    assert "WatchdogProbe" in watch_with_probe(job.start_idle(), script).tick()["Problem"]
    assert not any(map(psutil.pid_exists, map(int, (job.sandbox / "pids").read_text().split())))


@pytest.mark.parametrize("name", ["Watchdog", "WatchdogErrorPattern", "Out"])
def test_ad_that_doubles_a_string_stays_within_the_memory_limit(job, name):
    watcher = job.start_idle().watch(**QUICK)
    watcher.ad.update(DOUBLING, **{name: Raw("A24")})
    watcher.through = python(MEASURED, job.folder / "peak")
    printed = watcher.tick()
    assert int((job.folder / "peak").read_text()) < 300_000 and printed["State"] == "ok"
    assert name == "Out" or "256 MB" in printed["Problem"]


def test_tick_and_its_helpers_have_the_memory_limit_and_a_probe_does_not(job):
    script = "echo Helper = $(awk '/data size/ {print $4}' /proc/$(ps -o ppid= $PPID | xargs)/limits)\n"
    printed = watch_with_probe(job.start_idle(), script + """echo Own = \\"$(ulimit -d)\\" """).tick()
    assert (printed["ProbeHelper"], printed["ProbeOwn"]) == (256 << 20, "unlimited")


def test_ad_of_too_many_lines_is_refused(job):
    watcher = job.start_idle().watch()
    watcher.ad.update({f"A{number}": 1 for number in range(100_001)})
    hook = watcher.spawn()
    assert b"more than 100000 lines" in hook.communicate()[1] and hook.returncode == 2


def test_py_spy_is_closed_to_the_job_and_still_gives_its_line(job):
    source = """
import os, time
def look():
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            words = open(f"/proc/{pid}/cmdline").read().split("\\0")
            if words[1:2] == ["dump"] and words[-2] == str(os.getpid()):
                open(f"/proc/{pid}/mem", "r+b")
                print("open", flush=True)
        except PermissionError:
            print("closed", flush=True)
        except (OSError, ValueError):
            pass
while True:
    look()
"""
    (job.sandbox / "spy.py").write_text(source)
    job.start([python("")[0], "spy.py"])

    def has_seen_it():
        watcher = job.watch(chirp=True, Files="never", FileTimeout=0.1).until_state("stuck")
        return job.stdout.read_text() and (watcher["Where"] or "").startswith("spy.py:")

    assert any(has_seen_it() for _ in range(30)) and "open" not in job.stdout.read_text()


def test_matched_lines_and_progress_values_are_masked(job):
    job.start_idle().append(f"step token={SECRET}\n{'x' * 900} https://ann:{SECRET}{'y' * 190}@db FATAL\n")
    settings = {"ErrorPattern": "FATAL", "ProgressPattern": r"step token=(\w+)", "ProgressTimeout": "1h", "LogLines": 5}
    watcher = job.watch(**settings).until_state("stuck")
    assert watcher["LogMatch"].endswith("@db FATAL") and watcher["Progress"] == "***"
    assert SECRET not in everything_published(watcher) and "yyy" not in everything_published(watcher)


def test_repeated_line_is_quoted_only_if_log_lines_are_asked_for(job):
    job.start_idle().append("step 1\n" + f"retrying as {SECRET}\n" * 5)
    settings = {"ProgressPattern": r"step (\d+)", "ProgressTimeout": 0.3}
    assert job.watch(chirp=True, **settings).until_state("stuck")["Reason"].count("the log repeats one line") == 1
    assert SECRET in job.watch(chirp=True, **settings, LogLines=1).until_state("stuck")["Reason"]


def test_process_is_named_by_its_program_and_not_its_title(job):
    if not shutil.which("perl"):
        raise Unavailable("this needs Perl")
    job.start(["perl", "-e", f'$| = 1; $0 = "{SECRET}"; fork or exit 3; print "set\\n"; sleep 600']).wait_for_output(
        "set"
    )
    watcher = job.watch(**QUICK).until_state("stuck")
    assert f"perl (pid {job.pid})" in watcher["Reason"] and SECRET not in everything_published(watcher)


def test_thread_named_by_a_url_and_the_post_mortems_command_line_are_masked(job):
    source = """
import sys, threading
thread = threading.Thread(target=lambda: sys.stdin.read(), name=sys.argv[1])
thread.start()
print("started", flush=True)
thread.join()
"""
    (job.sandbox / "get.py").write_text(source)
    command = [python("")[0], "get.py", f"https://a:{SECRET}@host/x?sig={SECRET}", "--password", SECRET]
    job.start(command, stdin=subprocess.PIPE).wait_for_output("started")
    watcher = job.watch(chirp=True, **QUICK, PostMortem=True).until_state("stuck")
    assert 'thread "https://***@host/x?sig=***"' in watcher["Reason"]
    assert "--password" in everything_published(watcher) and SECRET not in everything_published(watcher)


@pytest.mark.parametrize("spoil", ["mkfifo $OUT", "ln -s $OUT $OUT", "mkdir -m 0 $OUT", "echo MemoryError > $OUT"])
def test_variable_in_a_path_stays_unexpanded(job, spoil):
    job.start(f"{spoil}; exec sleep 600", through=["env", f"OUT={SECRET}"]).settle("sleep")
    watcher = job.watch(chirp=True, **QUICK, LogFiles="$OUT", ErrorPattern="FATAL", PostMortem=True)
    published = everything_published(watcher.until_state("stuck"))
    assert "$OUT" in published and SECRET not in published
