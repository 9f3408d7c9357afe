"""condor_watchdog.pyz on this Python, with every installed library out of its reach."""

import os
import re
import subprocess
import sys
import zipfile

import pytest

from tests.support.releases import build

BARE = [sys.executable, "-I", "-S"]
IN_A_JOB = 'MyType = "Job"\nJobStatus = 2\nJobCurrentStartDate = 1\n'


@pytest.fixture(scope="module")
def pyz(tmp_path_factory):
    return build("pyz", tmp_path_factory.mktemp("dist"))


def call(pyz, folder, *words, **options):
    """By a relative path, as a job would."""
    command = [*BARE, os.path.relpath(pyz, folder), *words]
    return subprocess.run(command, cwd=folder, stderr=subprocess.PIPE, text=True, timeout=120, **options)


def run(pyz, folder, flags, script):
    return call(pyz, folder, "run", "--interval", "0.5s", *flags.split(), "--kill", "--", "sh", "-c", script)


def test_it_is_small(pyz):
    assert pyz.stat().st_size < 2_000_000 and os.access(pyz, os.X_OK)


def test_it_carries_the_pure_python_libraries_but_none_under_the_gpl(pyz):
    with zipfile.ZipFile(pyz) as archive:
        names = archive.namelist()
    assert {"ftfy/", "elftools/", "rich/"} <= set(names) and not any(
        re.match(r"ptrace|.*\.so$", name) for name in names
    )


@pytest.mark.parametrize(
    ("flags", "script", "said"),
    [
        ("--stall-timeout 2s", "exec 8> a.lock 9> a.lock; flock 8; flock 9", "a.lock"),
        ("--stall-timeout 2s --log-lines 2", r"printf 'café\ncaf\351\n'; sleep 60", "café"),
        ("--stall-timeout 2s", r"name=$(printf 'd\351j\340'); cp /bin/sleep $name; ./$name 60", "sleeps"),
        (
            "--stall-timeout 2s --post-mortem",
            f"{sys.executable} -c 'import socket as s; a, b = s.socketpair(); a.recv(1)'",
            "The end of",
        ),
        ("--cpu-timeout 2s", "sleep 60", "7002"),
        ("--files out --file-timeout 2s", "touch out; sleep 60", "7001"),
        ("--timeout 3s", "while :; do echo waiting; sleep 1; done", "7009"),
    ],
)
def test_it_finds_hangs_with_no_problem(pyz, tmp_path, flags, script, said):
    done = run(pyz, tmp_path, flags, script)
    assert done.returncode == 124 and said in done.stderr and "problem" not in done.stderr, done.stderr


def test_a_healthy_command_and_the_users_probe_run(pyz, tmp_path):
    probe = tmp_path / "probe.sh"
    probe.write_text("#!/bin/sh\necho Backlog = 3; sleep 60 > /dev/null & touch probed")
    probe.chmod(0o755)
    done = run(pyz, tmp_path, "--probe probe.sh", "until [ -e probed ]; do sleep 0.2; done; sleep 3; exit 7")
    assert done.returncode == 7 and "ProbeBacklog = 3" in done.stderr and "problem" not in done.stderr, done.stderr


@pytest.mark.parametrize(
    ("setting", "library"),
    [('WatchdogErrorPattern = "FATAL"', "re2"), ("WatchdogCpuTimeout = 30 * 60", "classad2")],
)
def test_in_a_job_a_missing_library_is_named_and_the_other_rules_work(pyz, tmp_path, setting, library):
    (tmp_path / "ad").write_text(f"{IN_A_JOB}WatchdogStallTimeout = 2\n{setting}\n")
    environment = {"PATH": os.defpath, "_CONDOR_JOB_AD": str(tmp_path / "ad")}
    done = call(pyz, tmp_path, "run", "--interval", "0.5s", "--kill", "--", "sleep", "60", env=environment)
    [problem] = [line for line in done.stderr.splitlines() if "problem" in line]
    assert done.returncode == 124 and library in problem


def test_a_trace_names_its_library(pyz, tmp_path):
    spin = "import os, time\nend = time.time() + 8\nwhile time.time() < end: os.sched_yield()"
    words = ["run", "--interval", "0.5s", "--loop-timeout", "1s", "--kill", "--", sys.executable, "-c", spin]
    done = call(pyz, tmp_path, *words)
    assert done.returncode == 0 and "ptrace" in done.stderr and "unknown" in done.stderr


@pytest.mark.parametrize("words", ["status", "why 1", "summary", "spare 1", "check /dev/null"])
def test_commands_that_need_htcondor_say_so(pyz, tmp_path, words):
    done = call(pyz, tmp_path, *words.split())
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert re.search("(htcondor2|classad2|condor_config_val).*missing", done.stderr)
