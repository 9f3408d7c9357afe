"""Which exchanges are talk and which are data, and which closing connections coincide with a thread."""

import random

import pytest

from condor_watchdog.linux.mounts import parse_nfs_received
from condor_watchdog.probes.network.coincidence import RunHistory
from condor_watchdog.probes.network.flows import Exchange, Flow
from condor_watchdog.signs.exchange import classify

IN_FIVE_MINUTES = {
    "a page every 10 s": (Flow(360_000, 4500, 270, 30), Exchange.DATA),
    "a stream": (Flow(45_000, 0, 300, 0), Exchange.DATA),
    "one pushed message": (Flow(5000, 0, 4, 0), Exchange.DATA),
    "an upload": (Flow(0, 1_500_000, 0, 1200), Exchange.DATA),
    "a page after a handshake": (Flow(16_000, 900, 13, 3, 1), Exchange.DATA),
    "a handshake and a refusal": (Flow(6500, 900, 6, 3, 1), Exchange.TALK),
    "an error page": (Flow(2500, 150, 2, 1, 1), Exchange.TALK),
    "a Dask worker's heartbeats": (Flow(46_000, 363_000, 600, 600), Exchange.TALK),
    "a tracker": (Flow(2400, 43_000, 40, 40), Exchange.TALK),
    "pings": (Flow(2340, 2340, 60, 60), Exchange.NONE),
    "a server's heartbeats": (Flow(1200, 0, 60, 0), Exchange.NONE),
    "a client's heartbeats": (Flow(0, 12_000, 0, 300), Exchange.NONE),
}


@pytest.mark.parametrize("name", IN_FIVE_MINUTES)
def test_kind_of_exchange(name):
    flow, expected = IN_FIVE_MINUTES[name]
    assert classify(flow, 300) is expected


def history_of(wakes, polls=False):
    """A minute in steps of 10 ms. `wakes` has the steps at which each thread runs."""
    history = RunHistory(0)
    for step in range(1, 6000):
        history.advance(step / 100)
        for thread, steps in enumerate(wakes):
            if step in steps or (polls and step % 5 == 0):
                history.add(thread, 600_000 + step if step in steps else 30_000 + step % 977)
    return history


def found_among(history, moments):
    slots = {history.slot_at(step / 100): step for step in moments}
    return {slots[slot] for slot in history.coinciding([set(slots)], 0.05)[0]}


@pytest.mark.parametrize("polls", [False, True])
def test_own_connections_stand_out_among_a_neighbours(polls):
    own, others = {1001, 3001, 5001}, random.Random(1).sample(range(1, 6000), 60)
    assert found_among(history_of([own], polls), [*own, *others]) >= own


def test_so_do_those_of_a_pool_whose_workers_each_make_one():
    own = random.Random(3).sample(range(1, 6000), 32)
    assert found_among(history_of([{step} for step in own]), own) == set(own)


@pytest.mark.parametrize("threads", [1, 8, 32])
@pytest.mark.parametrize("connections", [5, 100])
def test_a_neighbours_connections_pass_for_the_jobs_in_under_5_percent_of_the_watches(threads, connections):
    chance = random.Random(2)
    history = history_of([set(chance.sample(range(1, 6000), 6)) for _ in range(threads)])
    assert sum(bool(found_among(history, chance.sample(range(1, 6000), connections))) for _ in range(200)) <= 10


def test_nfs_counters():
    operations = b"\tper-op statistics\n\t        NULL: 1 1 0 44 24 0 0 0 0\n\t      LOOKUP: 9 9 0 1800 1100 0 3 4 9\n"
    table = b"device proc mounted on /proc with fstype proc\n"
    table += (
        b"device srv:/a mounted on /my\\040data with fstype nfs4 statvers=1.1\n\tbytes:\t1 2 3 4 5 6\n" + operations
    )
    assert parse_nfs_received(table) == {"/my data": 1124}
