"""A copy and its verdict, where the access point, the tick or the job does something in between."""

import os
import signal
import subprocess
import time

import psutil
import pytest

from condor_watchdog import limits
from tests.support.jobs import UNPRIVILEGED, Raw, python
from tests.support.processes import kill_all
from tests.support.waiting import wait_for

WHOLE = ["post-mortem.txt", "stdout", "stderr", "files/a", "files/b", "files/c", "contents.txt"]
VERDICT = ("Rule", "Code", "Reason")
WITHOUT_TIME = """
from condor_watchdog import hook, limits
limits.COPY_SECONDS, limits.COPY_WAIT_SECONDS = 1, {}
hook.main()
"""


@pytest.fixture
def watcher(job):
    """The job has three files, and goes on at SIGUSR1 with a line, and at SIGUSR2 in silence."""
    traps = "trap 'echo going on' USR1; trap 'while :; do :; done' USR2"
    job.start(f"seq 1 > a; seq 20 > b; seq 300 > c; {traps}; sleep 600 & while :; do wait; done").settle("sleep")
    return job.watch_to_hold(StallTimeout=1)


def once_after(watcher, name, act):
    """Calls `act` as that file gets its name. What it returns is the fault of the next file call."""
    faults = []

    def fault(command, *words):
        if faults:
            watcher.starter.file_fault = None
            return faults.pop()
        faults.extend([act()] if command == "rename" and words[1].endswith(name) else [])

    watcher.starter.file_fault = fault


def assert_no_verdict_went_out(watcher):
    values = {(name.removeprefix("ChirpWatchdog"), text) for _, name, text in watcher.starter.requests}
    assert {text for name, text in values if name in (*VERDICT, "Stuck")} <= {"undefined", "false"}
    assert ("State", '"stuck"') not in values and (watcher["Episodes"], watcher["Hangs"]) == (0, None)


def test_the_verdict_comes_after_the_copy_in_the_same_tick_and_there_is_one_copy(watcher):
    watcher.until(lambda: watcher.starter.folders)
    assert watcher["State"] == "stuck" and watcher.states_for(1) == {"stuck"} and watcher.job.is_unharmed()
    requests = watcher.starter.take()
    done = next(at for at, (_, _, target) in enumerate(requests) if target.endswith("/contents.txt"))
    early = {text for _, name, text in requests[:done] if name.endswith((*VERDICT, "Stuck"))}
    assert early == {"undefined", "false"} and [each.count("/") for each in watcher.starter.folders] == [0, 1]
    assert len([each for each in requests if each[0] == "set_job_attr"]) <= 8


def test_a_name_that_is_taken_is_left_alone(watcher):
    watcher.starter.folders["watchdog.12.0"] = 0o755
    watcher.starter.files["watchdog.12.0-2"] = 0o644, b"mine"
    assert watcher.until_state("stuck")["SavedIn"] == "watchdog.12.0-3"
    assert list(watcher.copy("watchdog.12.0-3")) == WHOLE and watcher.copy() == {}


@pytest.mark.parametrize(
    ("ad", "in_the_shadow", "is_copied"),
    [
        ({}, {"WatchdogAction": '"Remove"'}, True),
        ({"WatchdogAction": "hold"}, {"WatchdogAction": '"report"'}, False),
        ({"WatchdogAction": "hold", "WantRemoteUpdates": False}, {}, True),
        ({"WatchdogPostMortem": False}, {"WatchdogAction": '"hold"'}, False),
        ({"WantIOProxy": None, "WantRemoteUpdates": True}, {"WatchdogAction": '"hold"'}, False),
        ({"SiteActionForWatchdog": "hold"}, {}, True),
        ({"SiteActionForWatchdog": "hold"}, {"WatchdogAction": '"report"'}, False),
        ({}, {"PeriodicRemove": "MY.chirpwatchdogcode == 7005"}, True),
        ({}, {"PeriodicHold": 'ChirpWatchdogStuckSince > 5 || Cmd == "ChirpWatchdogStuck"'}, False),
        ({"Hung": Raw("ChirpWatchdogStuck")}, {"PeriodicHold": "Hung", "Hung": "ChirpWatchdogStuck"}, True),
        ({"Hung": Raw("ChirpWatchdogStuck")}, {"PeriodicHold": "Hung", "Hung": "false"}, False),
    ],
)
def test_only_a_job_with_the_grant_that_will_leave_its_slot_is_copied(watcher, ad, in_the_shadow, is_copied):
    watcher.job.ad.update({"WatchdogAction": None, **ad})
    watcher.starter.shared = in_the_shadow
    assert bool(watcher.until_state("stuck")["SavedIn"]) == bool(watcher.starter.folders) == is_copied


@pytest.mark.parametrize("fault", ["offline", "drop"])
def test_the_verdict_waits_for_a_shadow_that_is_away(watcher, fault):
    watcher.starter.fault = fault
    assert "stuck" not in watcher.states_for(3)
    watcher.starter.fault = None
    assert list(watcher.until_state("stuck").copy()) == WHOLE and watcher["Problem"] is None


def test_a_copy_goes_on_where_the_shadow_was_lost(watcher):
    once_after(watcher, "files/a", lambda: setattr(watcher.starter, "fault", "offline"))
    watcher.until(lambda: watcher.starter.fault).states_for(1)
    assert_no_verdict_went_out(watcher)
    watcher.starter.fault = None
    assert sorted(watcher.until_state("stuck").copy()) == sorted(WHOLE) and watcher["SavedIn"] == "watchdog.12.0"
    assert [target for _, _, target in watcher.starter.take()].count("watchdog.12.0/stdout") == 1


@pytest.mark.parametrize("whom", ["the tick", "the tick and its helper"])
def test_a_copy_goes_on_where_its_tick_was_killed(watcher, whom):
    def kill():
        hook = psutil.Process(hooks[-1].pid)
        kill_all([hook, *(hook.children() if "helper" in whom else [])])

    def is_killed():
        hooks.append(watcher.spawn())
        hooks[-1].communicate()
        return hooks[-1].returncode == -signal.SIGKILL

    hooks = []
    watcher.tick()
    once_after(watcher, "files/a", kill)
    wait_for(is_killed, "the copy", 40, 0.25)
    copy = watcher.until_state("stuck").copy()
    assert sorted(copy) == sorted(WHOLE) and copy["files/b"] == (watcher.job.sandbox / "b").read_bytes()
    assert watcher["SavedIn"] == "watchdog.12.0" and watcher.job.is_unharmed()


@pytest.mark.parametrize("fault", [("putfile", -6), ("putfile", -127), "short", ("rename", -2)])
def test_the_first_failed_write_ends_the_copy(watcher, fault):
    watcher.starter.file_fault = lambda *_: fault if "files/a" in watcher.copy() else None
    assert list(watcher.until_state("stuck").copy()) == WHOLE[:4] and not watcher.starter.is_out_of_step
    assert watcher["Problem"].startswith("The copy in watchdog.12.0/ is incomplete: the access point")


def test_a_file_that_fails_in_its_second_part_leaves_no_part(job):
    watcher = job.start(f"truncate -s {limits.PART_BYTES + 5} big; exec sleep 600").settle("sleep").watch_to_hold()
    watcher.starter.file_fault = lambda command, name, *more: "short" if more[1:] == ("5",) else None
    copy = watcher.until_state("stuck").copy()
    assert list(copy) == [*WHOLE[:3], "contents.txt"] and b"full disk or quota (1)\n  big\n" in copy["contents.txt"]


def test_without_a_folder_there_is_a_problem_and_a_verdict(watcher):
    watcher.starter.file_fault = ("mkdir", -2)
    assert watcher.until_state("stuck")["Problem"] == "The job's work was not copied: the access point denies it"
    assert watcher["SavedIn"] is None and watcher.starter.files == {}


def test_after_an_unanswered_file_call_the_run_makes_no_other(watcher):
    watcher.ad["WatchdogPostMortem"] = True
    once_after(watcher, "files/a", lambda: "drop")
    assert "incomplete: the starter does not answer" in watcher.until_state("stuck")["Problem"]
    watcher.starter.take()
    os.kill(watcher.job.pid, signal.SIGUSR1)
    assert "unanswered" in watcher.until_state("ok").until_state("stuck")["Problem"]
    assert {command for command, _, _ in watcher.starter.take()} == {"set_job_attr", "set_job_attr_delayed"}


def test_spare_stops_the_copy(watcher):
    def spare():
        watcher.starter.shared["WatchdogAction"] = '"report"'
        time.sleep(1.1)  # a slow call, after which the shadow is asked again

    once_after(watcher, "files/a", spare)
    copy = watcher.until_state("stuck").copy()
    assert list(copy) == [*WHOLE[:4], "contents.txt"] and b"since the job was spared (2)" in copy["contents.txt"]


@pytest.mark.parametrize(("most_seconds", "is_whole"), [(900, True), (1.1, False)])
def test_a_slow_copy_takes_several_ticks_and_has_an_end(watcher, most_seconds, is_whole):
    def tick():
        command = [*UNPRIVILEGED, *python(WITHOUT_TIME.format(most_seconds))]
        subprocess.run(command, input=watcher.stdin(), env=watcher.environment, capture_output=True, check=True)
        counts.add(len(watcher.copy()))
        return watcher.starter.shared.get("ChirpWatchdogState") == '"stuck"'

    counts = {0}
    watcher.starter.file_fault = lambda command, *words: time.sleep(1.1 * (words[-1].count("/files/") > 0))
    wait_for(tick, "the verdict", 60, 0.25)
    assert (sorted(watcher.copy()) == sorted(WHOLE)) == is_whole and len(counts) > 2
    assert (b"its time ran out" in watcher.copy()["contents.txt"]) != is_whole


@pytest.mark.parametrize("how", ["prints", "computes", "declares a wait", "exits"])
def test_a_job_that_goes_on_during_the_copy_gets_no_verdict(watcher, how):
    job = watcher.job
    acts = {
        "prints": lambda: job.append("going on\n"),
        "computes": lambda: os.kill(job.pid, signal.SIGUSR2) or job.wait_for_cpu(0.2),
        "declares a wait": (job.sandbox / ".watchdog_pause").mkdir,
        "exits": job.kill,
    }
    once_after(watcher, "files/c", acts[how])
    watcher.until(lambda: watcher["SavedIn"])
    assert_no_verdict_went_out(watcher)
    if how == "prints":  # the next hang has a copy of its own
        assert watcher.until_state("stuck").copy("watchdog.12.0-2")["stdout"] == b"going on\n"
    else:
        assert "stuck" not in watcher.states_for(2)


def test_files_that_change_after_they_were_chosen(job):
    def change():
        job.append("and more", "grows")
        (job.sandbox / "goes").unlink()
        (job.sandbox / "fifo").unlink()
        os.mkfifo(job.sandbox / "fifo")
        (job.sandbox / "link").unlink()
        (job.sandbox / "link").symlink_to("/etc/passwd")
        os.truncate(job.sandbox / "swells", 2 * limits.COPY_BYTES)

    job.start("for name in grows goes fifo link swells; do echo some > $name; done; echo FATAL; exec sleep 600")
    watcher = job.wait_for_output("FATAL").watch_to_hold(StallTimeout=None, ErrorPattern="FATAL")
    once_after(watcher, "stdout", change)
    copy = watcher.until_state("stuck").copy()
    assert {name: data for name, data in copy.items() if "/" in name} == {"files/grows": b"some\nand more"}
    assert b"not regular (2)" in copy["contents.txt"] and watcher["Problem"] is None


def test_a_suspension_brings_no_second_copy(watcher):
    watcher.until_state("stuck").job.suspend()
    watcher.until_state("paused").job.resume()
    assert watcher.until_state("stuck")["SavedIn"] == "watchdog.12.0" and watcher["Episodes"] == 1


def test_a_copy_among_the_files_that_a_job_watches_is_no_sign_of_life(job):
    watcher = job.start_idle().watch(Files=".", FileTimeout=0.5).until_state("stuck")
    (job.sandbox / "watchdog.7.0-2").mkdir()
    for name in ("watchdog.7.0-2/contents.txt", "watchdog.7.0.txt"):
        job.append("text", name)
    assert watcher.states_for(0) == {"stuck"}
