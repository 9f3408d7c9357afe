"""What two samples of a process say about its data and its need for CPU."""

import pytest

from condor_watchdog.probes.network.flows import Flow
from condor_watchdog.probes.processes.sample import JobSample, OpenFiles, Process, Thread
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


def runnable(milliseconds, wakes):
    process = Process(7, 1, 100, "python3", "R", 0, 0, 0, 0, 0, 0)
    return JobSample([process], [Thread(7, 7, "R", milliseconds * 10**6, wakes, 0, 0, 0, 0, 0, wakes)])


@pytest.mark.parametrize(
    ("milliseconds", "wakes", "is_starved"),
    [(0, 0, True), (200, 3, True), (900, 3000, False)],
    ids=["it got no CPU", "it got little", "a heartbeat"],
)
def test_a_thread_that_is_runnable_at_both_ticks(milliseconds, wakes, is_starved):
    assert bool(measure(runnable(0, 0), runnable(milliseconds, wakes)).runnable) is is_starved


def client(written, read, dirtied, flow):
    process = Process(7, 1, 100, "python3", "S", 0, 0, 0, 0, 0, written, read, 0, dirtied)
    thread = Thread(7, 7, "S", written, written, 0, 0, read, written, written // 100, 0)
    holdings = OpenFiles(sockets={"9": "7/fd/3"}, with_outlet=[7])
    return JobSample([process], [thread], None, holdings, {"9": flow.received + flow.sent}, flows={"9": flow})


@pytest.mark.parametrize(
    ("written", "read", "into_files"), [(340, 400, 40), (340, 0, 340)], ids=["by write and read", "by send and recv"]
)
def test_a_socket_is_no_file(written, read, into_files):
    before, after = client(0, 0, 0, Flow()), client(written, read, 4096, Flow(400, 300, 3, 3))
    assert measure(before, after).traffic.into_files == into_files
