"""The hook's own folder: spoiled, full, read-only, contested, and left by an earlier release."""

import json
import os
import random
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from condor_watchdog.storage.codec import to_json
from condor_watchdog.storage.folder import StateFolder
from condor_watchdog.tick.state import parse_state
from condor_watchdog.tick.tick import TICK_LOCK
from tests.support import PROJECT
from tests.support.mounts import Namespace
from tests.support.releases import without_averages

FORMAT_1 = (PROJECT / "tests/data/states/format-1-stuck.json").read_bytes()
STATES = sorted((PROJECT / "tests/data/states").glob("*.json"))
SPOILERS = {
    "cut short": lambda path, _: path.write_bytes(FORMAT_1[:200]),
    "wrong shape": lambda path, _: path.write_text('{"format": 1, "run": "", "execution": []}'),
    "nested": lambda path, _: path.write_text("[" * 50_000),
    "huge": lambda path, _: (path.touch(), os.truncate(path, 1 << 36)),
    "newer": lambda path, _: path.write_text('{"format": 99, "run": ""}'),
    "fifo": lambda path, _: os.mkfifo(path),
    "folder": lambda path, _: (path / "inner").mkdir(parents=True),
    "unreadable": lambda path, _: path.touch(0),
    "symlink": lambda path, results: path.symlink_to(results),
    "hard link": lambda path, results: os.link(results, path),
}


@pytest.mark.parametrize("spoil", SPOILERS)
def test_spoiled_entries_are_replaced_and_the_clocks_start_again(job, spoil):
    results = job.folder / "results"
    results.write_text("precious")
    watcher = job.start_idle().watch(chirp=True, StallTimeout=0.3).until_state("stuck")
    entries = [*watcher.state_folder.iterdir(), watcher.state_folder / "state.json.new"]
    assert {"lock", "hook.log", "state.json"} <= {path.name for path in entries}
    for path in entries:
        path.unlink(missing_ok=True)
        SPOILERS[spoil](path, results)
    printed = watcher.next_tick()
    assert (printed["State"], printed["Stuck"]) == ("ok", False) and "state was unusable" in printed["Problem"]
    assert watcher.until_state("stuck")["Problem"] is None
    assert results.read_text() == "precious" and results.stat().st_nlink == 1
    assert all(path.is_file() and not path.is_symlink() for path in watcher.state_folder.iterdir())


@pytest.mark.parametrize("kind", ["symlink", "file", "closed"])
def test_spoiled_folder_is_replaced(job, kind):
    watcher, results = job.start_idle().watch(), job.folder / "results"
    results.mkdir()
    make = {
        "symlink": lambda path: path.symlink_to(results),
        "file": lambda path: path.touch(),
        "closed": lambda path: path.mkdir(0),
    }
    make[kind](watcher.state_folder)
    assert watcher.tick()["State"] == "ok" and watcher.state() and list(results.iterdir()) == []


def test_hooks_log_is_capped(tmp_path):
    folder = StateFolder(str(tmp_path))
    for _ in range(1500):
        folder.log("x" * 1000)
    assert sum(path.stat().st_size for path in (tmp_path / ".condor_watchdog").iterdir()) < 520 * 1024


@pytest.mark.parametrize(
    ("fault", "cure", "problem"),
    [
        ("cat /dev/zero > {0}/filler 2> /dev/null || true", "rm {0}/filler", "No space left"),
        ("mount -o remount,ro {0}", "mount -o remount,rw {0}", "Read-only"),
    ],
)
def test_state_that_cannot_be_saved_is_unknown_until_it_can(job, fault, cure, problem):
    namespace, disk = Namespace(), job.folder / "disk"
    try:
        namespace.run(f"mkdir {disk}; mount -t tmpfs -o size=256k small {disk}")
        watcher = job.start_idle().watch(StallTimeout=0.3)
        watcher.through, watcher.environment["_CONDOR_SCRATCH_DIR"] = namespace.enter("/"), str(disk)
        watcher.until_state("stuck")
        namespace.run(fault.format(disk))
        assert watcher.states_for(0) == {"unknown"} and watcher["Stuck"] is False and problem in watcher["Problem"]
        namespace.run(cure.format(disk))
        assert watcher.until_state("stuck")["Problem"] is None
    finally:
        namespace.close()


def test_tick_that_finds_another_running_exits_silently(job):
    watcher = job.start_idle().watch()
    lock = StateFolder(str(job.sandbox)).lock(TICK_LOCK)
    assert watcher.tick() == {}
    os.close(lock)
    hooks = [watcher.spawn() for _ in range(6)]
    printed = b"".join(hook.communicate()[0] for hook in hooks)
    assert [hook.returncode for hook in hooks] == [0] * 6
    assert printed.count(b"ChirpWatchdogCurrent") == 1 and watcher.state()


def test_hook_killed_500_times(job):
    job.start("while true; do echo working; sleep 0.2; done")
    watcher = job.watch(chirp=True, StallTimeout=10, ErrorPattern="FATAL", Files="_condor_stdout", FileTimeout=10)
    chance, tick_seconds, killed = random.Random(3), 0.05, 0
    while killed < 500:
        with watcher.spawn() as hook:
            time.sleep(tick_seconds * chance.uniform(0.5, 1.1))  # the first half is the interpreter's start
            hook.kill()
            assert b"stuck" not in hook.communicate()[0]
        killed += hook.returncode != 0
        tick_seconds *= 1.02 if hook.returncode else 0.9  # so that the kills keep reaching the end of a tick
        if (watcher.state_folder / "state.json").exists():
            parse_state((watcher.state_folder / "state.json").read_bytes())
    assert job.is_unharmed() and not [each for each in watcher.starter.take() if each[2] == '"stuck"']
    job.append("FATAL\n")
    assert watcher.until(lambda: watcher.results.get("Rule"))["Rule"] == "error"


def leaves(value, name=""):
    """Every value, with the name of the field that holds it."""
    if isinstance(value, dict):
        return [leaf for key, child in value.items() for leaf in leaves(child, key)]
    return [(name, json.dumps(value))]


@pytest.mark.parametrize("path", STATES, ids=lambda path: path.stem)
def test_every_format_opens_whole(path):
    def begins_alike(old, new):  # a row may have gained fields
        if isinstance(old, list) and isinstance(new, list):
            return len(old) <= len(new) and all(map(begins_alike, old, new))
        return old.items() <= new.items() if isinstance(old, dict) else old == new

    opened = leaves(json.loads(to_json(parse_state(path.read_bytes()))))
    for name, value in leaves(without_averages(json.loads(path.read_bytes()))):
        name = {"first_started": "run_started", "just_worked": "just_restarted"}.get(name, name)
        kept = [json.loads(each) for field, each in opened if field == name]
        assert name in ("format", "is_ending", "has_post_mortem") or any(
            begins_alike(json.loads(value), each) for each in kept
        ), name


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [path] * bool(path) + [place for key, child in children for place in places(child, (*path, key))]


@pytest.mark.parametrize("data", [FORMAT_1, to_json(parse_state(FORMAT_1))], ids=["format 1", "today's"])
@given(st.data(), st.sampled_from([[[]], {"x": None}, float("nan"), float("inf")]))
def test_wrong_value_anywhere_is_refused(data, choices, wrong):
    state = inner = json.loads(data)
    place = choices.draw(st.sampled_from(places(without_averages(json.loads(data)))))
    for key in place[:-1]:
        inner = inner[key]
    inner[place[-1]] = wrong
    with pytest.raises(ValueError):
        parse_state(json.dumps(state).encode())


def test_memory_of_a_probe_whose_rule_is_off_now_is_kept(job):
    """As after `condor_qedit`. Only `idle` and `spin` know that probe."""
    watcher = job.start_idle().watch(IdleTimeout="1h")
    watcher.tick()
    stored = watcher.state()
    stored["execution"]["rules"], stored["probes"]["novelty"]["ahead"] = {}, 7
    assert parse_state(json.dumps(stored).encode()).probes["novelty"].ahead == 7
    stored["probes"]["nobodys"] = {}
    with pytest.raises(ValueError, match="nobody's"):
        parse_state(json.dumps(stored).encode())
