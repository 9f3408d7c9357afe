"""The hook by hand: its input, its output, and when it keeps silent."""

import os
import subprocess
import sys

import pytest

from condor_watchdog.tick.attributes import NAMES
from condor_watchdog.tick.state import FORMAT
from tests.support import HOOK, PROJECT
from tests.support.jobs import START_DATE, STUCK, Raw, parse_results
from tests.support.waiting import wait_for

ADS = sorted((PROJECT / "tests/data/ads").glob("*.ad"))


def run_hook(stdin, folder, **environment):
    environment["CONDOR_WATCHDOG_CONFIG"] = str(folder / "absent")
    return subprocess.run([HOOK], input=stdin, capture_output=True, cwd=folder, env=environment, timeout=60)


def test_first_tick_prints_every_result_with_current_last(job):
    printed = job.start_idle().watch().tick()
    assert tuple(printed) == NAMES
    assert (printed["Stuck"], printed["Current"], printed["State"], printed["Reason"]) == (False, STUCK, "ok", None)


def test_steady_job_prints_nothing_until_its_file_is_touched(job):
    job.append("", "out.dat")
    watcher = job.start_idle().watch(Files="out.dat")
    watcher.tick()
    assert watcher.news() == {"RecentCpu": 0.0}
    assert [watcher.news() for _ in range(3)] == [{}] * 3
    os.utime(job.sandbox / "out.dat", (0, 1_700_000_000))
    assert watcher.news() == {"FileMtime": 1_700_000_000, "LastWork": "output in out.dat"}


def test_verdict_stays_fixed_and_is_withdrawn_on_recovery(job):
    watcher = job.start_idle().watch(StallTimeout=0.5).until_state("stuck")
    assert (watcher["Stuck"], watcher["Rule"], watcher["Code"]) == (STUCK, "stall", 7005)
    assert [watcher.news() for _ in range(3)] == [{}] * 3
    job.append("alive\n")
    printed = watcher.news()
    assert watcher["LongestQuiet"] >= 1 and printed.pop("Recoveries") == 1
    assert printed.pop("DueAt", None) is printed.pop("QuietSince", None) is None  # set only if a tick fell between
    assert printed == {
        "Cause": None,
        "LastWork": "output in _condor_stdout",
        "State": "ok",
        "Stuck": False,
        **dict.fromkeys(["Rule", "Code", "Reason", "Evidence"]),
    }


def test_new_run_starts_afresh(job):
    watcher = job.start_idle().watch(StallTimeout=0.5).until_state("stuck")
    job.ad |= {"JobCurrentStartDate": START_DATE + 5, "NumJobCompletions": 1, "ChirpWatchdogProbeOld": 3}
    printed = watcher.next_tick()
    assert printed.keys() == {*NAMES, "ProbeOld"} and printed["State"] == "ok" and printed["ProbeOld"] is None
    assert printed["Current"] == f"JobStatus == 2 && JobCurrentStartDate == {START_DATE + 5} && NumJobCompletions == 1"


def test_job_pid_that_an_earlier_run_left_in_the_ad_is_no_start(job):
    job.start("sleep 600 & echo FATAL $!; wait").settle("sleep")
    stranger = int(job.stdout.read_text().split()[1])
    job.ad |= {"JobPid": stranger, "JobStartDate": START_DATE - 60, "_condor_JOBINFO_MAXINTERVAL": -1}
    watcher = job.watch(ErrorPattern="FATAL")
    assert watcher.tick() == {} and not watcher.state_folder.exists()
    job.ad["JobPid"] = job.pid  # the starter's own child, on a machine whose clock is behind
    assert watcher.tick()["Rule"] == "error"


def test_stepped_wall_clock_fires_nothing(job):
    (job.folder / "sitecustomize.py").write_text(
        "import os, time\nreal = time.time\ntime.time = lambda: real() + float(os.environ['STEP'])\n"
    )
    timeouts = {f"{rule}Timeout": "1h" for rule in ("Stall", "Cpu", "Syscall", "File", "Progress")}
    watcher = job.start_idle().watch(Files="_condor_stdout", ProgressPattern="step", **timeouts)
    for step in (0, 1e8, 2e8, -1e8, 0):
        watcher.environment |= {"PYTHONPATH": str(job.folder), "STEP": str(step)}
        watcher.next_tick()
        assert (watcher["State"], watcher["Problem"]) == ("ok", None)


def test_closed_descriptors_leave_a_sound_state(job):
    watcher = job.start_idle().watch(StallTimeout=0.2)
    for _ in range(6):
        script = 'exec "$0" >&- 2>&-'
        assert (
            subprocess.run(["sh", "-c", script, HOOK], input=watcher.stdin(), env=watcher.environment).returncode == 0
        )
    assert watcher.state()["format"] == FORMAT
    printed = watcher.next_tick()
    assert printed.keys() == set(NAMES)  # stdout had got nothing so far
    assert (printed["State"], printed["Problem"]) == ("stuck", None)


@pytest.mark.parametrize("path", ADS, ids=lambda path: path.stem)
def test_real_ad_of_an_unwatched_job_leaves_no_trace(path, tmp_path):
    for extra in (b"", b'Watchdog = false\nWatchdogStallTimeout = "1h"\n', b"WatchdogFiles = undefined\n"):
        done = run_hook(path.read_bytes() + extra, tmp_path)
        assert (done.returncode, done.stdout, done.stderr, os.listdir(tmp_path)) == (0, b"", b"", [])


@pytest.mark.parametrize("path", ADS, ids=lambda path: path.stem)
def test_real_ad_of_a_watched_job(path, job, tmp_path_factory):
    folder, text = tmp_path_factory.mktemp("cwd"), path.read_bytes()
    pid = f"JobPid = {job.start_idle().pid}\n".encode() if b"JobPid" in text else b""
    done = run_hook(text + pid + b"watchdog = TRUE\n", folder)
    printed = parse_results(done.stdout)
    assert (done.returncode, done.stderr) == (0, b"")
    if "before-start" in path.name:
        assert (printed, os.listdir(folder)) == ({}, [])
    elif "node1" in path.name:
        assert list(printed) == ["Node1"] and "WantRemoteUpdates" not in printed["Node1"]  # it has WantIOProxy
    else:
        assert tuple(printed) == NAMES and (printed["State"], printed["Stuck"]) == ("ok", False)
        assert os.listdir(folder) == [".condor_watchdog"]


@pytest.mark.parametrize("stdin", [b"", b"hello\n", bytes(range(256)), b'MyType = "Machine"\n', b"A = 1\n" * 2_000_000])
def test_stdin_that_is_no_job_ad_gets_one_line(stdin, tmp_path):
    done = run_hook(stdin, tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (2, b"", 1)


def test_lines_after_a_malformed_one_count(job):
    watcher = job.start_idle().watch(StallTimeout=Raw("Base / 2"))
    job.ad |= {"Args": Raw('"two\nlines'), "Broken": Raw("1 +"), "Base": 1.0}
    assert watcher.until_state("stuck")["Reason"].count("(timeout 0.5s)") == 1


def test_broken_htcondor_config_does_not_stop_an_expression(job):
    (job.folder / "broken").write_text("if oops\n")
    watcher = job.start_idle().watch(StallTimeout=Raw("30 * 60"))
    watcher.environment["CONDOR_CONFIG"] = str(job.folder / "broken")
    assert watcher.tick()["State"] == "ok"


@pytest.mark.parametrize(
    ("library", "setting"), [("re2", {"ErrorPattern": "FATAL"}), ("classad2", {"CpuTimeout": Raw("2 * 3")})]
)
def test_missing_library_costs_its_setting_and_is_named(job, library, setting):
    (job.folder / "sitecustomize.py").write_text(f"import sys\nsys.modules[{library!r}] = None\n")
    watcher = job.start_idle().watch(StallTimeout=0.3, **setting)
    watcher.environment["PYTHONPATH"] = str(job.folder)
    assert watcher.until_state("stuck")["Rule"] == "stall" and f"library {library}" in watcher["Problem"]


def test_unwatched_job_imports_next_to_nothing(job):
    watcher = job.start_idle().watch()

    def imported(stdin):
        command = [sys.executable, "-X", "importtime", HOOK]
        done = subprocess.run(command, input=stdin, capture_output=True, env=watcher.environment)
        lines = done.stderr.decode().splitlines()
        assert done.returncode == 0 and all(line.startswith("import time:") for line in lines), lines[-5:]
        return {line.split()[-1] for line in lines}

    watcher.site_file.write_text("# Größe\nAllowTrace = true\n", encoding="utf-8")
    heavy = {"classad2", "htcondor2", "psutil", "re2", "ptrace", "rich", "ftfy", "elftools"}
    unwatched, watched = imported(ADS[0].read_bytes()), imported(watcher.stdin())
    assert "condor_watchdog.hook" in unwatched and "condor_watchdog.tick.tick" in watched
    assert not unwatched & {*heavy, "json", "dataclasses", "socket", "ctypes", "subprocess", "re", "typing"}
    assert not watched & heavy


@pytest.mark.parametrize(
    ("settings", "rules"),
    [({"Timeout": "1h"}, {"stall", "idle", "spin"}), ({"StallTimeout": "1h", "ErrorPattern": "x"}, {"stall", "error"})],
)
def test_tick_judges_only_the_jobs_own_rules_and_loads_no_diagnosis(job, settings, rules):
    watcher = job.start_idle().watch(**settings)
    watcher.tick()  # so that there is a state to read
    command = [sys.executable, "-v", HOOK]
    done = subprocess.run(command, input=watcher.stdin(), capture_output=True, env=watcher.environment)
    assert b"import 'condor_watchdog.tick.tick'" in done.stderr and b"diagnosis.diagnose" not in done.stderr
    assert set(watcher.state()["execution"]["rules"]) == rules


@pytest.mark.parametrize(
    "settings", [{"Watchdog": None}, {"Watchdog": True}, {"Watchdog": True, "JobPid": None}, {"Args": "x" * 300_000}]
)
def test_next_hook_gets_the_same_stdin_on_every_tick(job, settings):
    watcher = job.start_idle().watch()
    watcher.ad = settings
    script, copy = job.folder / "site_hook", job.folder / "copy"
    script.write_text(f"#!/bin/sh\necho noise; echo noise >&2; sleep 0.3; cat >> {copy}; exit 3\n")
    script.chmod(0o755)
    watcher.site_file.write_text(f'oops\nNextHook = "{script}"\n')
    watcher.tick()
    watcher.tick()
    assert copy.read_bytes() == 2 * watcher.stdin()


def test_next_hook_that_cannot_run_is_a_problem(job):
    watcher = job.start_idle().watch()
    for path in ("/no/such/hook", HOOK):
        watcher.site_file.write_text(f'NextHook = "{path}"')
        assert "line 1: NextHook cannot be run" in watcher.tick()["Problem"]


def test_slow_next_hook_holds_up_no_tick(job):
    watcher = job.start_idle().watch()
    script, gate = job.folder / "site_hook", job.folder / "gate"
    os.mkfifo(gate)
    script.write_text(f"#!/bin/sh\ncat {gate}\n")
    script.chmod(0o755)
    watcher.site_file.write_text(f'NextHook = "{script}"')
    with watcher.spawn() as slow:
        slow.stdout.readline()
        watcher.site_file.unlink()
        wait_for(lambda: "RecentCpu" in watcher.next_tick(), "a tick beside the waiting hook")
        assert slow.poll() is None
        gate.write_text("")


def test_site_file_can_watch_every_job(job):
    watcher = job.start_idle().watch()
    watcher.site_file.write_text("Watchdog = RequestCpus > 1\nWatchdogStallTimeout = 0.5 # seconds\n")
    watcher.ad = {"RequestCpus": 1}
    assert watcher.tick() == {}
    watcher.ad = {"RequestCpus": 2, "Watchdog": False}
    assert watcher.tick() == {}
    watcher.ad = {"RequestCpus": 2}
    assert watcher.until_state("stuck")["Rule"] == "stall"


def test_job_that_runs_a_container_engine_itself_is_out_of_sight(job):
    job.start('cp "$(command -v sleep)" docker; ./docker 600; echo done').settle("docker")
    watcher = job.watch(StallTimeout=0.2)
    assert watcher.states_for(0.6) == {"unknown"} and "docker" in watcher["Problem"]


@pytest.mark.parametrize("shape", [{"WantDocker": True, "DockerImage": "debian"}, {"JobUniverse": 13}])
def test_out_of_sight_only_file_and_log_rules_work(job, shape):
    job.start_idle().ad.update(shape)  # the idle process stands in for the client
    blind = job.watch(chirp=True, StallTimeout=0.2, CpuTimeout=0.2, SyscallTimeout=0.2, LoopTimeout=0.2)
    assert blind.states_for(1) == {"unknown"}
    assert "out of the hook's sight" in blind["Problem"] and (blind["RecentCpu"], blind["Syscall"]) == (None, None)
    assert job.watch(chirp=True, Files="/inside/only", FileTimeout=0.2).states_for(1) == {"unknown"}
    assert job.watch(chirp=True, Files="out", FileTimeout=0.2, StallTimeout=0.1).until_state("stuck")["Rule"] == "file"
    job.append("FATAL\n")
    assert job.watch(chirp=True, ErrorPattern="FATAL").tick()["Rule"] == "error"
