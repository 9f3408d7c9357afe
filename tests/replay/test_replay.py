"""The recordings of the scorecard's programs, through today's rules."""

import json
import re

import pytest

from tests.replay import golden, recordings
from tests.replay.engine import MissingLook, replay
from tests.scenarios.all_rows import HEALTHY, STUCK


def test_the_golden_file():
    assert golden.differences(golden.judge_all()) == ""


def test_every_case_has_a_recording_and_no_other_is_kept():
    assert recordings.names() == sorted({recordings.name_of(case) for row in STUCK + HEALTHY for case in row.cases})


def test_the_golden_file_is_right_about_every_case():
    """So that nobody can renew it over a false hold or a missed hang."""
    lines = dict(line.split(": ", 1) for line in golden.GOLDEN.read_text().splitlines())
    for row in STUCK + HEALTHY:
        for case in row.cases:
            own = [states for key, states in lines.items() if key.startswith(recordings.name_of(case) + " [")]
            by_key = {key: lines.get(f"{recordings.name_of(case)} [{key}]") for key in case.settings}
            for key, states in by_key.items():
                twin = "timeout alone" if "Timeout" in case.settings[key] else "stall alone"
                states = states or lines.get(f"{recordings.name_of(case)} [{twin}]") or own[0]
                words = set(re.findall(r"[a-z]+", states)) - {"ok", "paused", "starting", "unknown"}
                assert key in words if row in STUCK else not words, (case.command, key, states)


def test_they_hold_no_path_of_the_machine_that_made_them():
    for name in recordings.names():
        assert not re.search(r'"/(tmp|root|work|home/\w)', json.dumps(recordings.load(name))), name


@pytest.mark.parametrize(
    ("case", "probe"),
    [("deadlock.c", "FullScanProbe"), ("ranks.c-spin-", "TraceProbe"), ("mpi.sh-openmpi-2-all_receive", "SpinProbe")],
)
def test_a_look_that_is_missing_is_named(case, probe):
    watchers = (
        ticks for name in recordings.names() if name.startswith(case) for ticks in recordings.load(name).values()
    )
    ticks = next(ticks for ticks in watchers if any(probe in tick["looks"] for tick in ticks))
    for tick in ticks:
        tick["looks"].pop(probe, None)
    with pytest.raises(MissingLook, match=rf"tick \d+ needs a look by {probe}"):
        list(replay(ticks))
