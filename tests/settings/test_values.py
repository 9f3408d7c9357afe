import pytest
from hypothesis import given
from hypothesis import strategies as st

from condor_watchdog import text
from condor_watchdog.settings import values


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
