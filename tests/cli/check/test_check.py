import subprocess

import pytest

from tests.support import COMMAND, PROJECT

BASE = (
    "executable = job\noutput = out\nperiodic_hold = ChirpWatchdogStuck\nperiodic_hold_reason = ChirpWatchdogReason\n"
)
CLEAN = BASE + '# café\n+WatchdogStallTimeout = "30m"\n+WatchdogErrorPattern = "é\\d+"\nqueue\n'


@pytest.fixture
def check(tmp_path):
    def check(text):
        (tmp_path / "job.sub").write_bytes(text if isinstance(text, bytes) else text.encode())
        environment = {"CONDOR_CONFIG": "/no/such/config", "LANG": "C.UTF-8"}
        done = subprocess.run([COMMAND, "check", tmp_path / "job.sub"], capture_output=True, env=environment)
        assert b"Traceback" not in done.stderr
        return done.returncode, (done.stdout + done.stderr).decode()

    return check


@pytest.mark.parametrize("path", sorted((PROJECT / "examples").rglob("*.sub")), ids=lambda path: path.name)
def test_examples_are_clean(check, path):
    status, output = check(path.read_bytes())
    assert status == 0 and "warning" not in output


def test_says_in_words_what_will_be_watched(check):
    assert check(CLEAN) == (
        0,
        "The job is stuck when any of these holds:\n"
        '  - error: a log line matches "é\\d+", and it is still running 0s later\n'
        "  - stall: it shows no CPU, I/O or output for 30m\n"
        "Patterns read the job's stdout and stderr.\n"
        "It is held when ChirpWatchdogStuck is true.\n",
    )


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.replace("\n", "\r\n").encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        CLEAN.replace("+WatchdogStall", "my.WATCHDOGSTALL").rstrip(),
        "minutes = 30\nwatchdog_unit = m\n" + CLEAN.replace("30m", "$(minutes)$(watchdog_unit)"),
        CLEAN.replace('"30m"', "\\\n  30 * 60"),
        CLEAN.replace('"30m"', '"$(limit)"').replace("queue", "queue name, limit from (\n a, 30m\n b, 30m\n)"),
    ],
)
def test_however_it_was_written(check, text):
    assert check(text) == check(CLEAN)


@pytest.mark.parametrize(
    ("lines", "status", "message"),
    [
        ('+WatchdogStalTimeout = "1h"', 1, "did you mean WatchdogStallTimeout?"),
        ("watchdog_cpu_timeout = 1h", 1, "did you mean WatchdogCpuTimeout?"),
        ('+WachdogStallTimeout = "1h"', 1, "did you mean WatchdogStallTimeout?"),
        ('+WatchdogErrorPattern = "(?<=a)b"', 1, "is no RE2 pattern"),
        ("+WatchdogStallTimeout = 30m", 1, "needs double quotes"),
        ("+WatchdogStallTimeout = \u201c30m\u201d", 1, "needs double quotes"),
        ("+WatchdogFiles = results/out.dat", 1, "needs double quotes"),
        ("WatchdogAction = kill", 1, '"report" or "hold" or "retry"'),
        ("+Watchdog = true\nperiodic_remove = WatchdogStuck", 1, "did you mean ChirpWatchdogStuck?"),
        ("+Watchdog = true\n+PeriodicRemove = ChirpWatchdogCpu < 1", 1, "did you mean ChirpWatchdog"),
        ('+WatchdogStallTimeout = "$(Item)"\nqueue in (1h, 01:30)', 1, "could be hours or minutes"),
        ("+Watchdog = true\nqueue\n+WatchdogGrace = -1", 1, "is negative"),
        ("+Watchdog = true\nwhat is this", 1, "line 6: HTCondor cannot read this: what is this"),
        ("queue name from missing.txt", 1, "missing.txt"),
        ("+Watchdog = true\nperiodic_hold = false", 0, "nothing acts on the verdict"),
        ("WatchdogAction = retry\nperiodic_hold = false", 0, "released up to 2 times"),
        ("+Watchdog = true\nperiodic_hold = ChirpWatchdogProbeDepth > 3", 0, "ChirpWatchdogCurrent &&"),
        ('WatchdogErrorPattern = a, "b"\nstream_output = true', 0, "no log to read"),
        ('+WatchdogErrorPattern = "FATAL|"', 0, "matches every line"),
        ("+WatchdogStallTimeout = MaxRuntime / 2", 0, "only when the job runs"),
        ("request_cpus = 4\n+WatchdogCpuTimeout = 600\n+WatchdogCpuBelow = RequestCpus / 8.0", 0, "than 0.5 cores"),
        ("+Watchdog = true\nrequest_gpus = 1", 0, "GPU"),
        ("", 0, "not watched"),
    ],
)
def test_findings(check, lines, status, message):
    found, output = check(f"{BASE}{lines}\nqueue\n")
    assert found == status and message in output, output


def test_a_missing_queue_statement_is_a_warning(check):
    status, output = check(CLEAN.replace("queue\n", ""))
    assert status == 0 and "warning: the file has no queue statement" in output
