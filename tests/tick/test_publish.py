"""What goes out by chirp, and in which order."""

import classad2
import pytest

from condor_watchdog.condor.chirp import Chirp
from condor_watchdog.tick.attributes import NAMES
from condor_watchdog.tick.publish import Delivered, publish_by_chirp
from tests.support.jobs import STUCK, Raw
from tests.support.starter import Starter
from tests.support.waiting import wait_for


def sent(requests, command="set_job_attr_delayed"):
    return [name.removeprefix("ChirpWatchdog") for kind, name, _ in requests if kind == command]


def test_only_changes_go_out_and_a_verdict_is_repeated(job):
    watcher = job.start_idle().watch(chirp=True, ErrorPattern="FATAL")
    watcher.tick()
    first = watcher.starter.take()
    assert sent(first) == ["State", "Stuck", "Current", *NAMES] and {text for _, _, text in first[:3]} == {"undefined"}
    watcher.next_tick()
    watcher.next_tick()
    assert sent(watcher.starter.take()) == ["RecentCpu"]
    job.append("FATAL\n")
    watcher.next_tick()
    assert sent(watcher.starter.take(), "set_job_attr") == []
    assert watcher.next_tick() == {}
    assert sent(watcher.starter.take()) == [
        "Rule",
        "Code",
        "Reason",
        "Cause",
        "Where",
        "WaitsFor",
        "Evidence",
        "SavedIn",
        "Problem",
        "LastWork",
        "StuckSince",
        "Hangs",
        "State",
        "Stuck",
        "Current",
    ]


def test_job_that_has_used_most_of_the_chirp_names_still_gets_its_verdict(job):
    watcher = job.start_idle().watch(chirp=True, StallTimeout=0.3)
    taken, answer = set(), watcher.starter._answer

    def with_five_names_left(line):
        if line.startswith(b"set_job_attr_delayed") and len(taken) < 5:
            taken.add(line.split()[1])
        return b"-1\n" if line.startswith(b"set_job_attr_delayed") and line.split()[1] not in taken else answer(line)

    watcher.starter._answer = with_five_names_left
    watcher.until_state("stuck")
    delivered = {name.removeprefix("ChirpWatchdog"): text for _, name, text in watcher.starter.take()}
    assert (delivered["State"], delivered["Stuck"], delivered["Current"]) == ('"stuck"', STUCK, STUCK)
    assert "refuses the delayed chirp update" in watcher["Problem"]


@pytest.mark.parametrize("attribute", ["WantRemoteUpdates", "WantIOProxy"])
def test_entering_and_leaving_stuck_go_out_at_once_where_the_job_allows(job, attribute):
    job.start_idle().ad[attribute] = True
    watcher = job.watch(chirp=True, StallTimeout=0.5).until_state("stuck")
    watcher.next_tick()
    assert [name for name in sent(watcher.starter.take(), "set_job_attr") if name not in ("QuietSince", "DueAt")] == [
        "Rule",
        "Code",
        "Reason",
        "SavedIn",
        "State",
        "Stuck",
    ]
    assert watcher.starter.shared["ChirpWatchdogStuck"] == STUCK
    job.append("alive\n")
    watcher.next_tick()
    assert sent(watcher.starter.take(), "set_job_attr")[0] == "Stuck"
    assert watcher.starter.shared["ChirpWatchdogStuck"] == "false"


def test_an_update_that_a_slow_schedd_takes_late_is_not_logged_twice(job):
    job.start_idle().ad["WantRemoteUpdates"] = True
    watcher = job.watch(chirp=True, StallTimeout=0.5)
    answer, lost = watcher.starter._answer, set()

    def takes_it_and_says_nothing(line):
        said = answer(line)
        if line.startswith(b"set_job_attr ") and line not in lost:
            return lost.add(line)
        return said

    watcher.starter._answer = takes_it_and_says_nothing
    watcher.until(lambda: watcher.starter.shared.get("ChirpWatchdogStuck") == STUCK).states_for(0)
    names = sent(watcher.starter.take(), "set_job_attr")
    assert len(names) == len(set(names)) <= 8


def test_verdict_of_a_hook_that_died_while_sending_is_still_withdrawn(job):
    watcher = job.start_idle().watch(chirp=True, Files="out", FileTimeout="1h")
    watcher.states_for(0)
    watcher.ad["WatchdogFileTimeout"], watcher.starter.fault = 0.1, "stall"
    with watcher.spawn() as hook:
        wait_for(lambda: watcher.state()["execution"]["verdict"], "the verdict")
        hook.kill()
    watcher.starter.fault = None
    watcher.starter.take()
    job.append("x", "out")
    watcher.tick()
    assert ("set_job_attr_delayed", "ChirpWatchdogStuck", "false") in watcher.starter.take()


def test_everything_is_sent_again_each_hour(tmp_path):
    starter, delivered = Starter(tmp_path), Delivered()
    hours = []
    for now in range(0, 3 * 3600, 300):
        chirp = Chirp(str(starter.config))
        assert publish_by_chirp({"State": "ok", "Stuck": False}, delivered, chirp, True, now) == ""
        chirp.close()
        hours += [now / 3600] * len(starter.take())
    starter.close()
    assert hours == [0, 0, 0, 0, 1, 1, 2, 2]  # the first two claim the names


@pytest.mark.parametrize(
    ("shadow", "more", "nested"),
    [
        ("23.9.6", {}, False),
        ("25.0.13", {}, False),
        ("25.13.2", {}, True),
        ("26.0.0", {}, True),
        ("25.0.13", {"ChirpDelayedAttrs": Raw("[  ]")}, True),  # the shadow was upgraded during the run
    ],
)
def test_no_literal_ends_in_a_backslash_where_the_starter_nests_updates(job, shadow, more, nested):
    job.start_idle().ad.update(ShadowVersion=f"$CondorVersion: {shadow} 2026-07-12 $", **more)
    job.append("FATAL in C:\\\n")
    watcher = job.watch(chirp=True, ErrorPattern="FATAL")
    watcher.tick()
    text = {name: text for _, name, text in watcher.starter.take()}["ChirpWatchdogLogMatch"]
    assert classad2.ExprTree(text).eval() == watcher["LogMatch"] == "FATAL in C:\\"
    assert text.endswith('\\"') != nested
