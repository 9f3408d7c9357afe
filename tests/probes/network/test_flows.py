"""Which exchanges are talk and which are data, and which closing connections coincide with a thread."""

import random

import pytest

from condor_watchdog.linux.mounts import parse_nfs_received
from condor_watchdog.probes.network.coincidence import RunHistory, coinciding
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


def found_among(own_moments, other_moments, polls):
    history = RunHistory(0)
    for step in range(1, 6000):
        history.advance(step / 100)
        if step in own_moments or (polls and step % 5 == 0):
            history.add(1, 600_000 if step in own_moments else 30_000 + step % 977)
    slots = [history.slot_at(step / 100) for step in [*own_moments, *other_moments]]
    return coinciding(slots, history.shares()[0] if history.shares() else {}, 0.05)


@pytest.mark.parametrize("polls", [False, True])
def test_own_connections_stand_out_among_a_neighbours(polls):
    others = random.Random(1).sample(range(1, 6000), 60)
    assert set(found_among([1001, 3001, 5001], others, polls)) >= {0, 1, 2}


def test_a_neighbours_connections_seldom_pass_for_a_pollers():
    chance = random.Random(2)
    assert sum(bool(found_among([], chance.sample(range(1, 6000), 5), True)) for _ in range(40)) <= 4


def test_nfs_counters():
    operations = b"\tper-op statistics\n\t        NULL: 1 1 0 44 24 0 0 0 0\n\t      LOOKUP: 9 9 0 1800 1100 0 3 4 9\n"
    table = b"device proc mounted on /proc with fstype proc\n"
    table += (
        b"device srv:/a mounted on /my\\040data with fstype nfs4 statvers=1.1\n\tbytes:\t1 2 3 4 5 6\n" + operations
    )
    assert parse_nfs_received(table) == {"/my data": 1124}
