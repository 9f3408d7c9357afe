import pytest

from condor_watchdog.tick.attributes import progress_value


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
