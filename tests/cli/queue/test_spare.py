import pytest

from condor_watchdog.cli.queue.spare import without_verdict


@pytest.mark.parametrize(
    ("policy", "spared"),
    [
        ("ChirpWatchdogStuck", "false"),
        ("(MY.chirpwatchdogstuck =?= true) || Late", "(false =?= true) || Late"),
        ('ChirpWatchdogState == "stuck" && ChirpWatchdogCode == 7005', '"ok" == "stuck" && undefined == 7005'),
        ("time() - ChirpWatchdogStuckSince > 60", "time() - undefined > 60"),
        (r'Note == "a \" ChirpWatchdogStuck" || ChirpWatchdogStuck', r'Note == "a \" ChirpWatchdogStuck" || false'),
        ("ChirpWatchdogCurrent && ChirpWatchdogRecentCpu < 0.2", None),
        ("MyChirpWatchdogStuck || ChirpWatchdogProbeStuck", None),
    ],
)
def test_only_the_verdict_is_taken_out(policy, spared):
    assert without_verdict(policy) == (spared or policy)
