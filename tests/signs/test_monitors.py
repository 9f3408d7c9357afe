"""Monitors beside a job, and `WatchdogIgnore`, by the real hook. Each monitor writes new lines all the time."""

import shutil
import sys

import pytest

from tests.support import Unavailable

NEW_LINES = "for ((i = 0; ; i++)); do echo $i {}; read -t 1 <> <(:); done"
COUNTER = "import itertools, time\nfor i in itertools.count(): print(i, flush=True); time.sleep(0.2)"


@pytest.fixture(autouse=True)
def vmstat():
    if not shutil.which("vmstat"):
        raise Unavailable("this needs vmstat")


@pytest.mark.parametrize(
    "script",
    [
        "vmstat -t 1 > vmstat.log & sleep 600",
        "vmstat -t 1 & sleep 600",
        "vmstat -t 1 > vmstat.log & exec sleep 600",
        "mkfifo never; vmstat -t 1 > vmstat.log & read < never",
    ],
)
def test_a_known_one_hides_no_hang(job, script):
    watcher = job.start(script).watch(Timeout=3).until_state("stuck")
    assert watcher["Rule"] == "stall" and "vmstat" not in watcher["Reason"]


@pytest.mark.parametrize(
    "script",
    ["exec vmstat -t 1", "vmstat -t 1 > vmstat.log; echo done", f"vmstat -t 1 & sleep 600 & {NEW_LINES.format('')}"],
    ids=["it is the job", "it is all that the script runs", "the job writes to the same file"],
)
def test_these_are_work(job, script):
    assert job.start(script).watch(Timeout=3).states_for(7) == {"ok"}


@pytest.mark.parametrize(
    ("script", "ignore"),
    [
        (f"{NEW_LINES.format('>> memory.log')} & sleep 600", "memory.log"),
        (f"{NEW_LINES.format('> status.json')} & sleep 600", "other, *.json"),
        (f"mkdir logs; {NEW_LINES.format('>> logs/a')} & sleep 600", "logs"),
        (f"{sys.executable} -u sampler.py > samples & sleep 600", "sampler.py"),
        ("./a_very_long_sidecar_name /dev/zero & sleep 600", "vmstat a_very_long_sidecar_name"),
    ],
)
def test_the_setting_adds_files_and_programs(job, script, ignore):
    (job.sandbox / "sampler.py").write_text(COUNTER)
    shutil.copy(shutil.which("sha256sum"), job.sandbox / "a_very_long_sidecar_name")
    job.start(script)
    assert job.watch(chirp=True, Timeout=3).states_for(5) == {"ok"}
    assert job.watch(chirp=True, Timeout=3, Ignore=ignore).until_state("stuck")


def test_a_program_that_computes_under_a_monitors_name_is_working(job):
    shutil.copy(shutil.which("sha256sum"), job.sandbox / "top")
    job.start("sleep 600 & exec ./top /dev/zero").wait_for_cpu(5)
    assert job.watch(Timeout=1).states_for(3) == {"ok"}


def test_a_monitors_children_still_count(job):
    (job.sandbox / "sampler.sh").write_text("sha256sum /dev/zero; echo done")
    watcher = job.start("bash sampler.sh & sleep 600").watch(Timeout=1, Ignore="sampler.sh")
    assert watcher.states_for(4) == {"ok"} and watcher["LastWork"] == "computing in sha256sum"


def test_other_rules_still_see_a_monitor(job):
    job.start("sha256sum /dev/zero & vmstat -t 1 > vmstat.log & sleep 600")
    settings = {"Files": "vmstat.log", "FileTimeout": 3, "CpuTimeout": 3, "Ignore": "sha256sum"}
    assert job.watch(chirp=True, **settings).states_for(6) == {"ok"}
    assert job.watch(chirp=True, Timeout=2, **settings).until_state("stuck")["Rule"] == "stall"
