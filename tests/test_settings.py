import pytest
from hypothesis import given
from hypothesis import strategies as st

from condor_watchdog import text, values
from condor_watchdog.condor.ad import Ad
from condor_watchdog.condor.site import parse_site
from condor_watchdog.results import progress_value
from condor_watchdog.settings import TABLE, Settings, read_settings


def settings_of(job, site=""):
    ad = Ad.parse(job.replace("; ", "\n").replace("W.", "Watchdog").encode())
    return read_settings(ad, parse_site(site.replace("; ", "\n").replace("W.", "Watchdog").encode(), "site", ad))


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        *[(90, 90), (0.5, 0.5), ("90", 90), ("90s", 90), ("30m", 1800), ("1h30m", 5400), ("2 hours", 7200)],
        *[("01:30:00", 5400), (" 1 Day 2H ", 93600), ("1.5h", 5400), ("100:00:00", 360000)],
    ],
)
def test_durations(value, seconds):
    assert values.duration(value) == seconds


@pytest.mark.parametrize(
    "value", ["01:30", "1h30", "", "m", "soon", "-5m", -1, True, "1e3", "٣m", "1:2:3:4", [1], "nan"]
)
def test_what_is_no_duration(value):
    with pytest.raises(ValueError):
        values.duration(value)


@given(st.integers(0, 10**8))
def test_a_duration_reads_back_as_it_is_shown(seconds):
    assert values.duration(text.duration(seconds)) == seconds


def test_every_setting_has_a_field():
    assert {setting.field for setting in TABLE} <= Settings.__annotations__.keys()


@pytest.mark.parametrize(
    ("job", "rules", "named"),
    [
        ("Watchdog = true", ["stall"], None),
        ('W.Files = "a"', ["stall"], None),
        ('watchdogFILES = {"a", "b,c"}; W.FileTimeout = 5 * 60', ["file"], None),
        ('W.ErrorPattern = "x"; W.ErrorTimeout = 0; W.DonePattern = "y"', ["error", "done"], None),
        ("W.StallTimout = 5", [], "WatchdogStallTimout = 5"),
        ("W.Files = out.dat; W.FileTimeout = 5; W.CpuTimeout = 5", ["cpu"], "WatchdogFiles = out.dat"),
        ("W.Files = undefined; W.FileTimeout = 5", [], "needs WatchdogFiles"),
        ("W.ErrorTimeout = 5", [], "needs WatchdogErrorPattern"),
        ('W.ProgressPattern = "x"', [], "needs WatchdogProgressTimeout"),
        ('W.SyscallPattern = "x"', [], "needs WatchdogSyscallTimeout"),
        ('W.SyscallPattern = "("; W.SyscallTimeout = 5', [], "is no RE2 pattern"),
        ('W.ErrorPattern = "(a)\\1"', [], "is no RE2 pattern"),
        (f'W.ErrorPattern = "{"x" * 20000}"', [], "is longer than"),
        ('W.StallTimeout = "01:30"', [], '"01:30" could be hours or minutes'),
        ("W.StallTimeout = 30m", [], "needs double quotes"),
        ("W.StallTimeout = 0", [], "more than 0"),
        ("W.StallTimeout = 1/0", [], "evaluates to error"),
        ("W.CpuTimeout = 5; W.CpuBelow = -1", [], "WatchdogCpuBelow"),
        ('W.StallTimeout = 5; W.ErrorPattern = "x"; W.Grace = "soon"', ["error"], "WatchdogGrace"),
        ('W.StallTimeout = 5; W.ErrorPattern = "x"; W.IgnorePattern = "("', ["stall"], "WatchdogIgnorePattern"),
        ('W.StallTimeout = 5; W.StartPattern = "x"; W.LogFiles = 3', [], "WatchdogLogFiles"),
        ('W.StallTimeout = 5; W.Require = "both"', [], '"any" or "all"'),
        ('W.StallTimeout = 5; W.CpuTimeout = 0; W.ErrorPattern = "x"; W.Require = "all"', ["error"], "CpuTimeout"),
        ('W.StallTimeout = 5; W.CpuTimout = 5; W.Require = "all"', [], "CpuTimout"),
        ('W.StallTimeout = 5; W.Action = "kill"', ["stall"], "WatchdogAction"),
        ("Watchdog = true; RequestGPUs = 1", [], "GPU"),
        ("Watchdog = true; InteractiveJob = true", [], "interactive"),
        ("W.StallTimeout = 5; RequestGPUs = 1", ["stall"], None),
    ],
)
def test_rules_and_problems(job, rules, named):
    settings = settings_of(job)
    assert settings.rules == rules
    assert named in "".join(settings.all_problems) if named else settings.all_problems == []


def test_default_is_an_hour():
    assert settings_of("Watchdog = true").stall_timeout == 3600


def test_site_gives_defaults_and_the_job_wins():
    site = 'W.StallTimeout = "2h"; W.Grace = RequestCpus * 60; W.FileTimeout = 9; W.ErrorTimeout = 7'
    settings = settings_of("W.StallTimeout = 5; RequestCpus = 2", site)
    assert (settings.rules, settings.stall_timeout, settings.grace, settings.all_problems) == (["stall"], 5, 120, [])
    assert settings_of('W.Files = "a"; RequestCpus = 1', site).rules == ["file", "stall"]
    gpu = settings_of('W.ErrorPattern = "x"; RequestGpus = 1; RequestCpus = 1', site)
    assert (gpu.rules, gpu.error_timeout) == (["error"], 7)


def test_broken_line_for_a_guard_makes_no_job_easier_to_hold():
    settings = settings_of("W.StallTimeout = 5", 'W.Grace: "1h"')
    assert settings.rules == [] and "site line 1" in settings.all_problems[0]


@pytest.mark.parametrize(
    ("captured", "value"),
    [
        ("42", 42),
        ("007", 7),
        ("-1.5e3", -1500.0),
        (" 3 ", 3),
        *((each, each) for each in ("nan", "1e999", "9" * 19, "1_0", "٣")),
    ],
)
def test_progress_is_a_number_where_it_can_be(captured, value):
    assert (progress_value(captured), type(progress_value(captured))) == (value, type(value))
