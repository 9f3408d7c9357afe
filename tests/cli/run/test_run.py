import json
import os
import pty
import re
import signal
import subprocess
import sys

import pytest

from tests.replay.engine import replay
from tests.support import COMMAND
from tests.support.waiting import has_ended, wait_for

REPEATS = 'import time\nwhile not time.sleep(0.3): print("waiting for the lock")'


@pytest.fixture
def start(tmp_path):
    (tmp_path / "temp").mkdir()
    (tmp_path / "work").mkdir()
    started = []

    def start(flags, script, **options):
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [COMMAND, "run", "--interval", "0.2", *flags.split(), "--", "sh", "-c", script]
        environment = {"PATH": os.environ["PATH"], "TMPDIR": str(tmp_path / "temp")}
        environment["CONDOR_WATCHDOG_CONFIG"] = str(tmp_path / "site")
        started.append(
            subprocess.Popen(
                command, cwd=tmp_path / "work", env=environment, text=True, start_new_session=True, **options
            )
        )
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize("flags", ["", "--error-pattern FATAL"])
def test_passes_on_input_output_and_status_and_leaves_no_file(start, tmp_path, flags):
    run = start(flags, "cat; seq 100000; printf err >&2; sleep 0.5; exit 7")
    stdout, stderr = run.communicate("in\n", timeout=60)
    assert (run.returncode, stderr) == (7, "err") and stdout.split() == ["in", *map(str, range(1, 100001))]
    assert os.listdir(tmp_path / "temp") == os.listdir(tmp_path / "work") == []


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "USR1"])
def test_passes_on_signals(start, name):
    number = signal.Signals["SIG" + name]
    script = f"trap 'exit 9' {name}; echo ready; while true; do sleep 0.05; done"
    # Under nohup or `&` the signal would come ignored, and a shell cannot trap such a one.
    run = start("", script, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    run.stdout.readline()
    run.send_signal(number)
    assert run.wait(30) == 9


def test_dies_as_the_command_did(start):
    assert start("", "kill -TERM $$").wait(30) == -signal.SIGTERM


def test_kill_ends_the_whole_stuck_command(start):
    run = start("--stall-timeout 0.5 --kill", "(setsid sleep 600 & echo $!); kill -STOP $$")
    stdout, stderr = run.communicate(timeout=60)
    assert run.returncode == 124 and "stuck (stall, 7005): No CPU" in stderr and "stopped by a signal" in stderr
    wait_for(lambda: has_ended(int(stdout)), "its end")


def test_without_kill_it_only_reports(start):
    run = start("--stall-timeout 0.5", "read _; echo alive; read _")
    assert "stuck" in run.stderr.readline()
    run.stdin.write("\n")
    run.stdin.flush()
    assert "condor_watchdog: ok\n" in run.stderr
    run.communicate("\n", timeout=30)
    assert run.returncode == 0


@pytest.mark.parametrize(("flags", "target"), [("", ""), ("", ">&2"), ("--log-files a --log-files b", "> a")])
def test_patterns_read_the_output_or_a_log(start, flags, target):
    run = start(f"--error-pattern FATAL.x --kill {flags}", f"echo FATAL x {target}; sleep 600")
    assert "(error, 7003)" in run.communicate(timeout=60)[1]


def test_settings_come_from_a_submit_file_and_flags_win(start, tmp_path):
    (tmp_path / "job.sub").write_text('T = 1\n+WatchdogCpuTimeout = "1h"\nWatchdogCpuBelow = 0.$(T)\nqueue\n')
    run = start(f"--submit {tmp_path}/job.sub --cpu-timeout 0.5s --kill", "sleep 600")
    assert "below 0.1, for" in run.communicate(timeout=60)[1]


def test_own_timeout_counts_whichever_jobs_the_site_watches(start, tmp_path):
    (tmp_path / "site").write_text("Watchdog = RequestCpus > 1\n")
    (tmp_path / "job.sub").write_text("+WatchdogStallTimeout = 0.5\nqueue\n")
    assert start(f"--submit {tmp_path}/job.sub --kill", "sleep 600").wait(60) == 124


def test_post_mortem_is_printed(start):
    run = start("--stall-timeout 0.5 --kill --post-mortem", "echo la''st; sleep 600")
    stderr = run.communicate(timeout=90)[1]
    assert run.returncode == 124 and "last\n" in stderr and "sleep 600" in stderr


@pytest.mark.parametrize("mode", ["w", "a"])
def test_in_a_shared_file_neither_old_lines_nor_our_report_are_the_commands(start, tmp_path, mode):
    log = tmp_path / "log"
    log.write_text("FATAL long ago\n")
    with log.open(mode) as file:
        run = start(
            "--stall-timeout 0.5 --error-pattern FATAL|stuck",
            "read _; echo FATAL now; read _",
            stdout=file,
            stderr=file,
        )
    wait_for(lambda: "(stall, 7005)" in log.read_text(), log.read_text)
    run.stdin.write("\n")
    run.stdin.flush()
    wait_for(lambda: "(error, 7003)" in log.read_text(), log.read_text)
    run.communicate("\n", timeout=30)
    assert "FATAL now" in log.read_text().partition("(error, 7003)")[2].partition("\n")[0]


@pytest.mark.parametrize("names", ["a;b", "{a,b}", "'a','b'", "$PWD/b"])
def test_file_names_as_they_are_typed(start, names):
    run = start(f"--error-pattern FATAL --kill --log-files {names}", "echo FATAL > b; sleep 600")
    assert "(error, 7003)" in run.communicate(timeout=60)[1]


@pytest.mark.parametrize("to_a_file", [False, True])
def test_one_timeout_catches_a_line_that_only_repeats(start, tmp_path, to_a_file):
    with (tmp_path / "log").open("w") as file:
        options = {"stdout": file} if to_a_file else {}
        run = start("--timeout 2 --kill", f"exec {sys.executable} -u -c '{REPEATS}'", **options)
    assert "(idle, 7009)" in run.communicate(timeout=90)[1]


@pytest.mark.parametrize(("answer", "has_gone_on"), [("\n", True), (None, False)])
def test_a_person_is_told_the_longest_quiet_spell(start, answer, has_gone_on):
    terminal, inside = pty.openpty()
    run = start("--stall-timeout 2", "read _", stderr=inside)
    os.close(inside)
    with open(terminal) as screen:
        assert "stuck" in screen.readline()
        run.communicate(answer, timeout=30) if answer else run.terminate()
        told = next(line for line in screen if "longest quiet spell" in line)
    assert float(re.search(r"was ([\d.]+)s", told)[1]) >= 2 and ("had not gone on" in told) != has_gone_on


def test_declared_wait(start):
    run = start("--stall-timeout 0.6 --kill", 'mkdir "$_CONDOR_SCRATCH_DIR/.watchdog_pause"; read _; sleep 1')
    assert "condor_watchdog: paused\n" in run.stderr
    assert run.communicate("\n", timeout=60)[1] == "" and run.returncode == 0


def test_child_left_behind_does_not_keep_it_waiting(start):
    run = start("--error-pattern FATAL", "sleep 600 & echo $!")
    assert run.wait(30) == 0
    os.kill(int(run.stdout.readline()), signal.SIGKILL)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("run", 2, "needs a command"),
        ("run --stall-timeout 01:30 -- true", 2, "--stall-timeout 01:30 could be"),
        ("run --file-timeout 5 -- true", 2, "needs WatchdogFiles"),
        ("run --files $UNSET/a -- true", 2, "UNSET is not set"),
        ('run --files "a -- true', 2, "without its partner"),
        ("run --files a.dat b.dat -- true", 2, "commas between names"),
        ("run --interval 0 -- true", 2, "more than 0"),
        ("run -- /no/such/command", 127, "No such file"),
        ("why x.y", 2, "write 12 or 12.0"),
        ("", 2, "usage"),
        ("--version", 0, "condor_watchdog 1."),
        *(
            (f"{name} --help", 0, "examples:")
            for name in ["run", "check", "status", "why", "install", "uninstall", "doctor"]
        ),
    ],
)
def test_calls(words, status, message):
    done = subprocess.run([COMMAND, *words.split()], capture_output=True, text=True)
    assert done.returncode == status and message in done.stdout + done.stderr and "Traceback" not in done.stderr


def test_verbose_prints_each_ticks_signs_and_its_own_lines_are_no_work(start, tmp_path):
    with open(tmp_path / "work/all", "w") as log:
        run = start("--verbose --timeout 2s --kill", "while sleep 0.3; do echo waiting; done", stdout=log, stderr=log)
        assert run.wait(60) == 124
    assert re.search(
        r": [\d:]{8} life: output in stdout.*clocks: stall 0s, idle [\d.]+s", (tmp_path / "work/all").read_text()
    )


def test_a_recording_has_no_log_text_is_no_work_and_replays_to_the_same_verdict(start, tmp_path):
    flags = r"--record ticks --timeout 2s --kill --log-lines 3 --progress-pattern (s\w+) --progress-timeout 1h"
    run = start(f"{flags} --error-pattern w.ord --error-timeout 1h", "while sleep 0.3; do echo s$0wordfish; done")
    assert run.wait(60) == 124
    text = (tmp_path / "work/ticks").read_text()
    ticks = list(map(json.loads, text.splitlines()))
    assert "fish" not in text and ticks[-1]["firing"] == ["idle"]
    assert [tick.firing for tick in replay(ticks)] == [tick["firing"] for tick in ticks]


def test_a_recording_that_cannot_be_written_is_refused_before_the_command_starts(start, tmp_path):
    run = start("--record nowhere/ticks", "touch ran")
    assert run.communicate(timeout=60)[1] == "condor_watchdog: nowhere/ticks: No such file or directory\n"
    assert run.returncode == 1 and os.listdir(tmp_path / "work") == []
