"""A probe or rule that fails costs only the rules that need it."""

import fcntl
import subprocess
from itertools import groupby

import pytest

from condor_watchdog.probes.base import FileProbe
from condor_watchdog.probes.catalog import PROBES
from condor_watchdog.probes.logs.probe import LogProbe
from condor_watchdog.rules import RULES

FAULTS = {
    "in a helper": "from condor_watchdog.probes.logs import probe\nprobe.read_logs = lambda *_: 1 / 0",
    "in the rule": "from condor_watchdog.rules import RULES\nRULES['progress'].judge = lambda *_: 1 / 0",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_exception_makes_its_rules_unknown_and_restarts_no_other_clock(job, fault):
    watcher = job.start_idle().watch(StallTimeout=1, ProgressPattern="step", ProgressTimeout="1h")
    watcher.until_state("stuck")
    (job.folder / "sitecustomize.py").write_text(FAULTS[fault])
    watcher.environment["PYTHONPATH"] = str(job.folder)
    watcher.expects_faults = True
    assert watcher.states_for(0) == {"stuck"}
    assert watcher["Problem"].startswith("WatchdogProgressTimeout cannot be judged") and "by zero" in watcher["Problem"]
    assert "ZeroDivisionError" in (watcher.state_folder / "hook.log").read_text()
    del watcher.environment["PYTHONPATH"]
    assert watcher.news() == {"Problem": None}


def test_exception_in_the_process_probe_leaves_the_file_rule_going(job):
    watcher = job.start_idle().watch(Files="out", FileTimeout=0.5, CpuTimeout="1h").until_state("stuck")
    (job.folder / "sitecustomize.py").write_text("from condor_watchdog.linux.procfs import Proc\nProc.last_pid = None")
    watcher.environment["PYTHONPATH"], watcher.expects_faults = str(job.folder), True
    assert watcher.states_for(0) == {"stuck"} and watcher["Problem"].startswith("WatchdogCpuTimeout cannot be judged")


def test_an_os_error_of_ours_is_not_blamed_on_the_state_and_leaves_a_traceback(job):
    watcher = job.start_idle().watch(StallTimeout="1h")
    fault = "from condor_watchdog.tick import tick\ntick._leave_note = lambda *_: open('/nowhere')"
    (job.folder / "sitecustomize.py").write_text(fault)
    watcher.environment["PYTHONPATH"], watcher.expects_faults = str(job.folder), True
    assert watcher.tick()["Problem"] == "The watchdog failed: No such file or directory"
    assert "FileNotFoundError" in (watcher.state_folder / "hook.log").read_text()


def test_second_look_that_fails_is_unknown_and_says_so_until_it_works(job):
    watcher = job.start_idle().watch(StallTimeout=1.5)
    # A sibling of the job might be its orphan, and only a helper can tell.
    with subprocess.Popen([*job.unprivileged, "cat"], stdin=subprocess.PIPE, cwd="/"):
        watcher.tick()
        with open(watcher.state_folder / "orphans.lock", "w") as lock:
            (watcher.state_folder / "orphans.lock").chmod(0o600)
            fcntl.flock(lock, fcntl.LOCK_EX)
            watcher.until(lambda: watcher.state()["execution"]["rules"].get("stall", {}).get("seconds", 0) > 1.5)
            assert watcher.states_for(0) == {"unknown"} and "orphans" in watcher["Problem"]
        assert watcher.until_state("stuck")["Problem"] is None


def test_every_probe_that_a_rule_needs_looks_once_and_one_helper_serves_those_of_files():
    needed = [probe for rule in RULES.values() for probe in rule.needs]
    due = PROBES
    assert set(needed) <= set(due) and len(set(due)) == len(due)
    [of_files] = [list(run) for in_helper, run in groupby(due, lambda each: issubclass(each, FileProbe)) if in_helper]
    assert of_files[-1] is LogProbe
