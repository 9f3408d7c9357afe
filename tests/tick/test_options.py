import pytest

from condor_watchdog.condor.ad import Ad
from condor_watchdog.condor.site import parse_site
from condor_watchdog.rules import RULES, error, stall
from condor_watchdog.settings.common import GRACE
from condor_watchdog.tick.options import read_options


def settings_of(job, site=""):
    ad = Ad.parse(job.replace("; ", "\n").replace("W.", "Watchdog").encode())
    return read_options(ad, parse_site(site.replace("; ", "\n").replace("W.", "Watchdog").encode(), "site", ad))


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
    assert settings_of("Watchdog = true")[stall.TIMEOUT] == 3600


def test_site_gives_defaults_and_the_job_wins():
    site = 'W.StallTimeout = "2h"; W.Grace = RequestCpus * 60; W.FileTimeout = 9; W.ErrorTimeout = 7'
    settings = settings_of("W.StallTimeout = 5; RequestCpus = 2", site)
    assert (settings.rules, settings[stall.TIMEOUT], settings[GRACE], settings.all_problems) == (["stall"], 5, 120, [])
    assert settings_of('W.Files = "a"; RequestCpus = 1', site).rules == ["file", "stall"]
    gpu = settings_of('W.ErrorPattern = "x"; RequestGpus = 1; RequestCpus = 1', site)
    assert (gpu.rules, gpu[error.TIMEOUT]) == (["error"], 7)


def test_broken_line_for_a_guard_makes_no_job_easier_to_hold():
    settings = settings_of("W.StallTimeout = 5", 'W.Grace: "1h"')
    assert settings.rules == [] and "site line 1" in settings.all_problems[0]


@pytest.mark.parametrize(
    ("job", "site", "timeouts"),
    [
        ("W.Timeout = 5", "", (5, 5, 5)),
        ("W.Timeout = 5; W.IdleTimeout = 2", "", (5, 2, 5)),
        ("W.Timeout = 5; W.StallTimeout = 2", "", (2, 5, 5)),
        ("W.Timeout = 5; W.StallTimeout = 9", "", (9, 9, 9)),
        ("W.Timeout = 5", "W.StallTimeout = 9; W.SpinTimeout = 1", (5, 5, 5)),
        ("W.StallTimeout = 9", "W.Timeout = 5", (9, 9, 9)),
        ("Watchdog = true", "W.Timeout = 5; W.SpinTimeout = 1", (5, 5, 1)),
        ("Watchdog = true; RequestGPUs = 1", "W.Timeout = 5", (5, 5, 5)),
        ("Watchdog = true; InteractiveJob = true", "W.Timeout = 5", (0, 0, 0)),
        ("Watchdog = true", "", (3600, 0, 0)),
        ('W.Timeout = "soon"; W.IdleTimeout = 2', "W.StallTimeout = 9", (0, 2, 0)),
        ('W.StallTimeout = "soon"', "W.Timeout = 5", (0, 0, 0)),
    ],
)
def test_one_timeout_for_stall_idle_and_spin(job, site, timeouts):
    options = settings_of(job, site)
    assert (
        tuple(options[RULES[name].switch] * (name in options.rules) for name in ("stall", "idle", "spin")) == timeouts
    )


def test_sites_gpu_timeout_is_for_exactly_the_gpu_jobs():
    assert settings_of("Watchdog = true; RequestGPUs = 1", "W.GpuTimeout = 5").rules == ["gpu"]
    assert settings_of("Watchdog = true", "W.GpuTimeout = 5").rules == ["stall"]
