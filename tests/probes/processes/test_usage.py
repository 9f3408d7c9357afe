"""What two samples of a process say about its data from storage."""

import pytest

from condor_watchdog.probes.processes.sample import JobSample, Process, Thread
from condor_watchdog.probes.processes.usage import measure

READ_AROUND = 536_576  # what one fault was seen to fetch


def sample(state, switches, fetched=0, read=0, faults=0):
    process = Process(7, 1, 100, "python3", state, 0, 0, faults, 0, 0, 0, read, fetched, 0, faults)
    return JobSample([process], [Thread(7, 7, state, switches, switches, 0, 0, read, 0, 0, switches)])


def from_storage(before, after):
    return measure(before, after).traffic.fetched


@pytest.mark.parametrize("state", "DR")
def test_an_evicted_page_is_no_data_wherever_in_its_fault_the_tick_comes(state):
    asleep, in_the_fault = sample("S", 1), sample(state, 2, READ_AROUND)
    after_it = sample("S", 3, READ_AROUND, faults=1)
    assert from_storage(asleep, after_it) == 0
    assert from_storage(asleep, in_the_fault) == from_storage(in_the_fault, after_it) == 0


@pytest.mark.parametrize(
    "was, now, read",
    [("S", "D", READ_AROUND), ("D", "D", 0), ("S", "S", 0)],
    ids=["it called read", "it keeps waiting for the disk", "no fault is under way"],
)
def test_as_many_bytes_count_where_no_fault_explains_them(was, now, read):
    assert from_storage(sample(was, 1), sample(now, 2, READ_AROUND, read)) == READ_AROUND
