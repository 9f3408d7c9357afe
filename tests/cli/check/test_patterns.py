import gzip

import pytest

from condor_watchdog.cli.check.patterns import review_patterns
from condor_watchdog.cli.check.review import Review
from condor_watchdog.cli.submit_file import describe
from condor_watchdog.condor.site import Site
from condor_watchdog.tick.options import read_options


def corrections(name, pattern):
    [description], review = (
        describe([f"Watchdog{name}Pattern = {pattern}", "WatchdogProgressTimeout = 1"], ""),
        Review(),
    )
    review_patterns(description, read_options(description.ad, Site()), review)
    return ["".join(remark.correction).partition(" = ")[2] for remark in review.warnings]


@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [
        ("Error", "[ERROR]", r"\[ERROR\]"),
        ("Error", "^[fatal] |[Warning].*disk", r"^\[fatal\] |\[Warning\].*disk"),
        ("Ignore", "[rank 0]", r"\[rank 0\]"),
        ("Done", "[OK]", r"\[OK\]"),
        ("Error", "Traceback (most recent call last)", r"Traceback \(most recent call last\)"),
        ("Error", "Killed|Aborted (core dumped)", r"Killed|Aborted \(core dumped\)"),
        ("Error", "exit() called", r"exit\(\) called"),
        ("Error", "FATAL|", "FATAL"),
        ("Error", "FATAL||PANIC", "FATAL|PANIC"),
        ("Error", r"code \\d+", r"code \d+"),
        *[("Error", each, "") for each in (".*", ".", r"\w+", "(FATAL)?", "FATAL| |x")],
        ("Progress", r"(\d*)", ""),
        ("Progress", r"Time (s): (\d+)", r"Time \(s\): (\d+)"),
        ("Progress", r"epoch (\d+) step (\d+) loss", r"epoch (\d+ step \d+) loss"),
        ("Progress", r"(Epoch|Step) (?P<n>\d+)", r"(?:Epoch|Step) (\d+)"),
        ("Progress", r"epoch (\d+)|step (\d+)", r"(epoch \d+|step \d+)"),
        ("Progress", r"(\d+)(\.\d+)?", r"(\d+(?:\.\d+)?)"),
    ],
)
def test_the_corrected_pattern(name, typed, meant):
    assert corrections(name, typed) == [meant]
    assert not meant or corrections(name, meant) == []


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        *[
            ("Error", each)
            for each in ("[Ee]rror", r"\d[eEdD]", "[KMGT]B", "[abcd]", "[ACGT]", "x[aeiou]", "x[error]+")
        ],
        *[
            ("Error", each)
            for each in ("(FATAL)", "(a b)|(c)", "(?i)fatal (error|signal)", "fatal( error)?", "[(]x[)]")
        ],
        *[("Progress", each) for each in (r"t=(\d+(\.\d+)?)", r"(?:a|b) (\d+)", ".", "(.*)", r"\((\d+)\)")],
        ("Start", "."),
    ],
)
def test_what_is_meant_as_it_stands(name, pattern):
    assert corrections(name, pattern) == []


JOB = r"""output = out
WatchdogAction = hold
WatchdogErrorPattern = FATAL
WatchdogIgnorePattern = harmless
WatchdogProgressPattern = step (\d+)
WatchdogProgressTimeout = 1h
queue
"""
LOG = "café\nstep 1\rstep 2\rstep 2\n\nharmless FATAL\n\x1b[1mstep\x1b[0m 3\nFATAL: é"


@pytest.mark.parametrize(
    "log", [LOG.encode(), *(LOG.replace("\n", "\r\n").encode(each) for each in ("utf-8-sig", "cp1252"))]
)
def test_a_log_shows_its_matches_and_values(check, log):
    status, output = check(JOB, "--log", "log", files={"log": log})
    assert status == 0 and output.endswith(
        "In log, of 6 lines:\n"
        '  WatchdogErrorPattern "FATAL" matches 1 line:\n    6: FATAL: é\n'
        '  WatchdogIgnorePattern "harmless" matches 1 line:\n    4: harmless FATAL\n'
        '  WatchdogProgressPattern "step (\\d+)" matches 4 lines:\n'
        "    2: step 1\n    2: step 2\n    2: step 2\n    5: step 3\n"
        "    Its values, with 2 changes: 1, 2, 3\n"
    )


@pytest.mark.parametrize(
    ("log", "status", "message"),
    [
        ("Step 1\n", 0, "warning: WatchdogProgressPattern matches no line of log"),
        ("step 1\nstep 1\n", 0, "warning: WatchdogProgressPattern gives one value throughout"),
        ("\nFATAL\n" + "step 1\nstep 2\n" * 100, 0, "matches line 2 of log, and the job went on for 200 lines"),
        ("a line\n" * 400_000 + "step 7\n", 0, "    400001: step 7\n"),
        (gzip.compress(b"step 1\n"), 1, "log is compressed"),
    ],
    ids=range(5),
)
def test_what_a_log_tells(check, log, status, message):
    found, output = check(JOB, "--log", "log", files={"log": log})
    assert found == status and message in output, output


def test_a_missing_log(check):
    assert check(JOB, "--log", "log") == (1, "condor_watchdog: log: No such file or directory\n")
