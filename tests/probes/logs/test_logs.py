"""Logs as jobs write them."""

import os
import time

import pytest

from tests.support.jobs import Raw
from tests.support.waiting import wait_for

STEPS = {"ProgressPattern": r"step (\S+)", "ProgressTimeout": "1h"}


def let_file_times_move_on():
    """File times and process starts are coarse."""
    later = time.time() + 0.03
    wait_for(lambda: time.time() > later, "the clock")


@pytest.fixture
def watcher(job):
    """Of app.log, which the job has made and one tick has read."""
    watcher = job.start_idle().watch(LogFiles="app.log", ErrorPattern="^FATAL.*!$", **STEPS)
    let_file_times_move_on()
    job.append("starting\n", "app.log")
    assert watcher.tick()["LogMatch"] is None
    watcher.write = lambda data: job.append(data, "app.log")
    watcher.log = job.sandbox / "app.log"
    return watcher


@pytest.mark.parametrize(
    ("data", "line"),
    [
        (b"FATAL crlf!\r\n", "FATAL crlf!"),
        (b"50%\rFATAL bar!\r51%", "FATAL bar!"),
        (b"\x1b[1;31mFATAL\x1b[0m colour!\x1b[K\x1b(B\n", "FATAL colour!"),
        (b"\xc3\xa9\nFATAL caf\xe9!\n", "FATAL café!"),
        (b"\0\0\0FATAL n\0ul!\n", "FATAL nul!"),
        ("FATAL wide!\r\n".encode("utf-16"), "FATAL wide!"),
        (b'FATAL "x" in C:\\tmp\\!\n', 'FATAL "x" in C:\\tmp\\!'),
        (b"FATAL early!\n" + b"other output\n" * 500_000, "FATAL early!"),
        (b"FATAL one!\n" * 300_000 + b"FATAL last!\nmore\n", "FATAL last!"),
    ],
    ids=range(9),
)
def test_match_is_found_once(watcher, data, line):
    watcher.write(data)
    assert watcher.tick()["LogMatch"] == line
    watcher.write(b"\nmore\n")
    assert "LogMatch" not in watcher.tick()


def test_line_split_across_two_writes(watcher):
    watcher.write("FAT")
    watcher.tick()
    watcher.write("AL split!\n")
    assert watcher.tick()["LogMatch"] == "FATAL split!"


def test_last_line_without_its_end_counts_after_two_ticks_but_never_for_progress(watcher):
    watcher.write("step 9\nFATAL step 1!")
    assert [watcher.tick().get("LogMatch") for _ in range(4)] == [None, None, "FATAL step 1!", None]
    assert watcher["Progress"] == 9


def test_written_just_before_a_rotation_and_to_the_rotated_file(watcher):
    watcher.write("FATAL before!\n")
    watcher.log.rename(watcher.log.with_name("app.log.1"))
    watcher.write("step 2\n")
    printed = watcher.tick()
    assert (printed["LogMatch"], printed["Progress"]) == ("FATAL before!", 2)
    watcher.job.append("FATAL after!\n", "app.log.1")
    assert watcher.tick()["LogMatch"] == "FATAL after!"


def test_rotation_under_a_glob_reads_nothing_twice(job):
    watcher = job.start_idle().watch(LogFiles="app.log*", ProgressPattern="step", ProgressTimeout=0.3)
    let_file_times_move_on()
    job.append("step\n", "app.log")
    watcher.until_state("stuck")
    (job.sandbox / "app.log").rename(job.sandbox / "app.log.1")
    assert watcher.states_for(0) == {"stuck"}


@pytest.mark.parametrize("rest", ["", "a longer text than the log had before\n"])
def test_first_in_a_truncated_log(watcher, rest):
    watcher.log.write_text(f"FATAL!\n{rest}")
    assert watcher.tick()["LogMatch"] == "FATAL!"


def test_log_truncated_under_a_writer_has_a_hole(watcher):
    os.truncate(watcher.log, 0)
    os.truncate(watcher.log, 50_000_000)
    watcher.write("FATAL hole!\n")
    assert watcher.tick()["LogMatch"] == "FATAL hole!" and watcher["Problem"] is None


def test_written_before_the_first_tick_under_a_name_with_blanks(job):
    job.start("sleep 0.03; echo FATAL > 'my run.log'; exec sleep 600")
    wait_for((job.sandbox / "my run.log").exists, "the log")
    assert job.settle("sleep").watch(LogFiles="other, my run.log", ErrorPattern="FATAL").tick()["Rule"] == "error"


def test_log_that_appears_late(job):
    watcher = job.start_idle().watch(LogFiles=Raw('{"logs/*.txt"}'), ErrorPattern="FATAL")
    assert watcher.tick()["Problem"] is None
    (job.sandbox / "logs").mkdir()
    job.append("FATAL late\n", "logs/a.txt")
    assert watcher.tick()["LogMatch"] == "FATAL late"


@pytest.mark.parametrize("tick_before_start", [False, True])
def test_earlier_runs_log_is_read_from_its_size_at_the_earliest_tick(job, tick_before_start):
    job.append("FATAL old\n", "app.log")
    watcher = job.watch(LogFiles="app.log", ErrorPattern="FATAL")
    if tick_before_start:
        assert watcher.tick() == {}
    let_file_times_move_on()
    job.start_idle().append("FATAL early\n", "app.log")
    assert watcher.tick()["LogMatch"] == ("FATAL early" if tick_before_start else None)
    job.append("FATAL new\n", "app.log")
    assert watcher.tick()["LogMatch"] == "FATAL new"


def test_stdout_of_a_resumed_checkpointing_job_is_not_this_runs(job):
    job.append("FATAL old\n")
    let_file_times_move_on()
    job.start_idle().ad.update(WantFTOnCheckpoint=True, NumJobStarts=1)
    assert job.watch(ErrorPattern="FATAL").tick()["LogMatch"] is None


def test_streamed_output_is_no_log(job):
    job.start_idle().ad.update(StreamOut=True, Err="/dev/null")
    printed = job.watch(ErrorPattern="FATAL").tick()
    assert printed["State"] == "unknown" and "streamed" in printed["Problem"]


def test_progress_is_compared_within_each_file(job):
    watcher = job.start_idle().watch(**{**STEPS, "ProgressTimeout": 0.5})

    def log_and_see():
        job.append("step 1\n")
        job.append("step 2\n", "_condor_stderr")
        return watcher["State"] == "stuck"

    watcher.until(log_and_see)
    job.append("step 5\nstep 1\n")  # back where it was, but it has moved
    assert watcher.next_tick()["State"] == "ok"


def test_same_line_written_anew_is_a_new_line(job):
    watcher = job.start_idle().watch(ProgressPattern="alive", ProgressTimeout=0.3)
    job.stdout.write_text("alive\n")
    watcher.until_state("stuck")
    job.stdout.write_text("alive\n")
    assert watcher.next_tick()["State"] == "ok"


def test_done_waits_for_silence(job):
    watcher = job.start_idle().watch(DonePattern="bye", DoneTimeout=0.4)
    assert watcher.states_for(0.8) == {"ok"}
    job.append("bye\n")
    assert watcher.until_state("stuck")["LogMatch"] == "bye"
    job.append("cleaning up\n")
    assert watcher.next_tick()["State"] == "ok"


def test_match_deep_in_a_long_line_is_shown(job):
    job.start_idle().append("x" * 500_000 + " FATAL here " + "y" * 5000 + "\n")
    assert " FATAL here " in job.watch(ErrorPattern="FATAL").tick()["LogMatch"]
