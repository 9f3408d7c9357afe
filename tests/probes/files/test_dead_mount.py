"""A real FUSE mount that stops answering, and goes on later."""

import psutil
import pytest

from tests.support.mounts import FuseMount


@pytest.fixture
def mount(job):
    mount = FuseMount(job.folder / "mount", job.folder / "backing")
    yield mount
    mount.close()


def stuck_helpers(watcher):
    def holds_a_lock(process):
        try:
            return any(each.path.startswith(str(watcher.state_folder)) for each in process.open_files())
        except psutil.Error:
            return False

    return [
        each for each in psutil.process_iter(["name"]) if each.info["name"] == "condor_watchdog" and holds_a_lock(each)
    ]


@pytest.mark.parametrize("under", ["watched file", "log", "current folder"])
def test_rules_that_need_the_mount_wait_for_it(job, mount, under):
    job.start_idle(mount.enter(mount.point if under == "current folder" else job.sandbox))
    settings = {
        "watched file": {"Files": mount.file, "FileTimeout": 2},
        "log": {"LogFiles": mount.file, "ProgressPattern": "step", "ProgressTimeout": 2},
        "current folder": {"Files": "data.log", "FileTimeout": 2},
    }
    watcher = job.watch(**settings[under])
    assert watcher.tick()["State"] == "ok"
    mount.hang()
    watcher.next_tick()
    assert watcher.states_for(2.5) == {"unknown"}
    assert str(mount.point) in watcher["Problem"] and watcher.next_tick() == {}
    assert len(stuck_helpers(watcher)) == 1

    mount.recover()
    assert watcher.until_state("stuck")["Problem"] is None
    assert stuck_helpers(watcher) == [] and job.is_unharmed()


def test_other_rules_go_on_and_see_the_jobs_life(job, mount):
    job.start_idle(mount.enter(job.sandbox))
    mount.hang()
    watcher = job.watch(Files=mount.file, FileTimeout=0.2, StallTimeout=1, ErrorPattern="FATAL")
    for _ in range(8):
        job.append("x", "result")
        watcher.next_tick()
        assert watcher["State"] == "ok"
    job.append("FATAL\n")
    assert watcher.next_tick()["Rule"] == "error"


def test_local_log_is_read_while_stdout_is_on_the_dead_mount(job, mount):
    job.start_idle(mount.enter(job.sandbox)).ad["Out"] = mount.file
    watcher = job.watch(StallTimeout="1h", LogFiles="app.log", ErrorPattern="FATAL")
    watcher.through = mount.enter("/")
    mount.hang()
    assert "output went unseen" in watcher.tick()["Problem"]
    job.append("FATAL\n", "app.log")
    assert watcher.tick()["Rule"] == "error"


def test_log_lines_written_during_the_hang_are_read_after_it(job, mount):
    mount.backing_file.write_text("FATAL old\n")
    watcher = job.start_idle(mount.enter(job.sandbox)).watch(LogFiles=mount.file, ErrorPattern="FATAL")
    assert watcher.tick()["LogMatch"] is None
    mount.hang()
    job.append("FATAL new\n", "../backing")
    assert watcher.tick()["State"] == "unknown"
    mount.recover()
    assert watcher.until_state("stuck")["Reason"].endswith("FATAL new")
