import re

import pytest

from condor_watchdog.cli import submit_file, submit_parser
from tests.support import PROJECT

BASE = (
    "executable = job\noutput = out\nperiodic_hold = ChirpWatchdogStuck\nperiodic_hold_reason = ChirpWatchdogReason\n"
)
CLEAN = (
    BASE
    + "should_transfer_files = NO\n"
    + '# café\n+WatchdogStallTimeout = "30m"\n+WatchdogErrorPattern = "é\\d+"\nqueue\n'
)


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
        ("queue\u00a0name in (a)", 1, "invisible character U+00A0"),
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
        ("+WatchdogStallTimeout = 30m", 1, '\n    +WatchdogStallTimeout = "30m"\n'),
        ('+WatchdogFiles = "a", "b"', 1, '\n    +WatchdogFiles = {"a", "b"}\n'),
        ('WatchdogFiles = "a", "b c"', 0, "mtime of a and b c is"),
        ('WatchdogFiles = "a, b', 1, "without its partner"),
        ("WatchdogFiles = $OUT/a", 0, "uses $OUT, which this file does not set"),
        ("WatchdogFiles = $(HOME)/a", 0, "The job's variable is $HOME"),
        ("+Watchdog = true\nqueue name matching *.none", 0, "line 6 finds no item"),
        ("WatchdogErrorPattern = a\nerror = err\nstream_output = true", 0, "patterns read only stderr"),
        ("WatchdogErrorPattern = a\nstream_output = $(Item)\nqueue in (false, true)\nstream_output=", 0, "no log"),
        ("queue WatchdogGrace in (1m, -1)", 1, "is negative"),
    ],
)
def test_findings(check, lines, status, message):
    found, output = check(f"{BASE}{lines}\nqueue\n")
    assert found == status and message in output, output


def test_a_missing_queue_statement_is_a_warning(check):
    status, output = check(CLEAN.replace("queue\n", ""))
    assert status == 0 and "warning: the file has no queue statement" in output


@pytest.mark.parametrize(
    "lines",
    [
        "+Watchdog = true\nuniverse = parallel",
        "WatchdogFiles = ~/a, $_CONDOR_SCRATCH_DIR/b, $OUT/c, $(Process)\nenvironment = OUT=/data",
        "executable = condor_watchdog.pyz\n+Watchdog = true\nuniverse = docker",
        "executable = condor_watchdog.pyz\narguments = run --stall-timeout 1h -- ./job",
    ],
)
def test_no_warning(check, lines):
    status, output = check(f"{BASE}{lines}\nqueue\n")
    assert status == 0 and "warning" not in output, output


@pytest.mark.parametrize(
    ("lines", "listed", "warning"),
    [
        ("", ["error", "file", "stall", "progress"], ""),
        ("stream_output = True", ["file", "stall"], "error and progress cannot fire"),
        ("stream_output = True\nWatchdogLogFiles = log", ["error", "file", "stall", "progress"], ""),
        ("output =\nWatchdogStartPattern = go", [], "no log to read"),
        ("docker_image = x", ["error", "file", "stall", "progress"], ""),
        ("universe = vm", ["error", "file", "progress"], "stall cannot fire"),
        ("universe = vm\nWatchdogRequire = all", ["error"], "file and progress cannot fire"),
        ("universe = local", [], "cannot publish"),
        ("universe = scheduler", [], "cannot publish"),
    ],
)
def test_a_rule_that_cannot_fire_is_not_listed(check, lines, listed, warning):
    rules = "".join(f"Watchdog{name}Timeout = 1h\n" for name in ("Stall", "File", "Progress"))
    rules += "WatchdogFiles = a\nWatchdogErrorPattern = b\nWatchdogProgressPattern = c\n"
    output = check(f"{BASE}{rules}{lines}\nqueue\n")[1]
    assert [line[4:].partition(":")[0] for line in output.splitlines() if line.startswith("  - ")] == listed
    assert warning in output and ("warning" in output) == bool(warning) and ("stuck when" in output) == bool(listed)


def test_one_timeout_is_three_rules_that_count_as_one(check):
    def told(lines):
        output = check(f"{BASE}WatchdogTimeout = 1h\n{lines}\nqueue\n")[1]
        return re.findall(r"any of|all of|cannot fire|(?:- |; or )\w+:|\d+h", output)

    three = ["- stall:", "1h", "- idle:", "1h", "- spin:", "1h"]
    assert told("") == told("WatchdogRequire = all") == ["any of", *three]
    assert told("WatchdogStallTimeout = 2h") == ["any of", *(each.replace("1h", "2h") for each in three)]
    gpu, as_one = (
        "WatchdogRequire = all\nWatchdogGpuTimeout = 3h\n",
        ["- stall:", "1h", "; or idle:", "1h", "; or spin:", "1h"],
    )
    assert told(gpu + "request_gpus = 1") == ["all of", "- gpu:", "3h", *as_one]
    assert told(gpu) == ["cannot fire", "cannot fire"]
    assert told("universe = vm") == ["cannot fire"]


def test_the_parser_reads_no_more_for_a_late_queue_statement_than_for_an_early_one(monkeypatch):
    htcondor, sizes = submit_parser.bindings.without_config(), []
    parse = htcondor.Submit
    monkeypatch.setattr(htcondor, "Submit", lambda text: sizes.append(len(text)) or parse(text))
    lines = BASE.splitlines() + [
        line for n in range(2000) for line in (f"v{n} = {n}", f"WatchdogGrace = $(v{n})", "queue")
    ]
    assert [each.ad.string("WatchdogGrace") for each in submit_file.describe(lines, "")] == list(map(str, range(2000)))
    assert max(sizes) < 2000


def test_items_past_the_limit_are_named(monkeypatch):
    monkeypatch.setattr(submit_file, "MOST_ITEMS", 2)
    [description] = submit_file.describe(["+Watchdog = true", "queue in (a, b, c)"], "")
    assert description.gaps == ["line 2 queues over 2 items, and the rest are not checked"]


def test_values_carry_over_from_one_queue_statement_to_the_next():
    text = "a @=end\n1\n2\n@end\nb = x\nif true\nqueue\nb = $(b)y\nelse\nb = z\nendif\nc = $(b)\nqueue\nb = w\nqueue"
    found = [queue.written for queue in submit_parser.queues(text.split("\n"), "", {}, {}, bool)]
    assert found == [{"a": "1\n2", "b": "x"}, *({"a": "1\n2", "b": b, "c": "$(b)"} for b in ("xy", "w"))]


def test_a_setting_after_the_last_queue_is_a_mistake_with_its_line(check):
    status, output = check("executable = job\nqueue\nWatchdogTimeout = 1h\n")
    assert status == 1 and "line 3: WatchdogTimeout stands after the last queue statement" in output


def test_a_setting_before_only_some_queues_is_named_with_its_line(check):
    status, output = check("executable = job\nqueue\n+WatchdogTimeout = 60\nWatchdogAction = hold\nqueue\n")
    assert status == 0 and "line 3: WatchdogTimeout comes too late for the jobs of line 2" in output
