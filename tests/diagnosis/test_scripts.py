"""An interpreter is named with its script and with nothing else, and an installed tool counts as the job's code."""

import re
import sys

import pytest

TOOL = "import library\ndef run(): library.wait()\nrun()\n"


def stuck(job, command, **files):
    for name, text in files.items():
        (job.sandbox / name).parent.mkdir(parents=True, exist_ok=True)
        (job.sandbox / name).write_text(text)
    return job.start(command).watch(StallTimeout=0.5).until_state("stuck")


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("perl -w fit.pl private.csv", r"s\): perl fit\.pl \(pid \d+\) sleeps"),
        ("perl -I lib fit.pl private.csv", r"s\): perl fit\.pl \(pid \d+\) sleeps"),
        ("perl -e 'sleep 600' private.csv", r"s\): perl \(pid \d+\) sleeps"),
        ("perl -ne 'sleep 600' private.pl", r"s\): perl \(pid \d+\) sleeps"),
        ("dash run private.csv", r"s\): sleep \(pid \d+\) sleeps.*; dash run \(pid \d+\) waits for that command"),
        ("dash -c 'sleep 600; true' private.csv", r"s\): sleep \(pid \d+\) sleeps in \w+\(\)$"),
    ],
)
def test_only_the_script_is_named(job, command, reason):
    files = {"fit.pl": "chdir '/'; sleep 600", "run": "sleep 600; true", "private.csv": "1\n", "private.pl": "1\n"}
    watcher = stuck(job, f"exec {command}", **files)
    assert re.search(reason, watcher["Reason"]) and "private" not in str(watcher.results)


def test_an_installed_tool_that_is_the_jobs_program(job):
    files = {
        "site-packages/tool/__main__.py": TOOL,
        "site-packages/library.py": "import time\ndef wait(): time.sleep(600)\n",
    }
    assert (
        stuck(job, ["env", "PYTHONPATH=site-packages", sys.executable, "-m", "tool"], **files)["Where"]
        == "__main__.py:2 in run"
    )


def test_an_interpreter_at_a_prompt_under_a_wrapper(job):
    wrapper = "import subprocess as s\nchild = s.Popen(['perl'], stdin=s.PIPE, stdout=s.PIPE)\nchild.stdout.read()\n"
    reason = stuck(job, [sys.executable, "wrapper.py"], **{"wrapper.py": wrapper})["Reason"]
    assert re.search(r"perl \(pid \d+\) waits for input from python\S* wrapper\.py \(pid \d+\) on its stdin", reason)


def test_a_listening_socket(job):
    source = "import select, socket\nserver = socket.create_server(('127.0.0.1', 0))\nselect.select([server], [], [])"
    assert re.search(
        r"connection to port \d+, and nobody connects", stuck(job, [sys.executable, "-c", source])["Reason"]
    )
