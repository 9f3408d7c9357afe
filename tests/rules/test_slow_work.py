"""Computing in bursts and talking, at users' scale."""

import itertools
import math
import random

import pytest

from condor_watchdog.probes.files.probes import ChangeReading, FileChangeProbe
from condor_watchdog.probes.logs.new_output import NewOutput, NewOutputProbe
from condor_watchdog.probes.network.flows import Exchange, Flow, ShortTraffic
from condor_watchdog.probes.network.probe import ShortTrafficProbe
from condor_watchdog.probes.network.waits import PeerWait, PeerWaitProbe
from condor_watchdog.probes.processes.computing import Computing
from condor_watchdog.probes.processes.usage import Writer
from condor_watchdog.probes.stacks.own_threads import OwnThreadsProbe
from condor_watchdog.tick.due import seconds_too_early
from tests.rules.simulation import HOUR, Simulation

PEER = "10.0.0.9:443"
FLOWS = {Exchange.NONE: Flow(), Exchange.TALK: Flow(2000, 2000, 10, 10), Exchange.DATA: Flow(20_000, 2000, 10, 10)}


def job_that(exchange=Exchange.NONE, computing=(0, 0), woken=(), own_threads=None):
    job = Simulation(Timeout=HOUR)

    def adjust(activity):
        activity.traffic.flows = [(FLOWS[exchange], PEER)]
        activity.computing, activity.woken = Computing(*computing), list(woken)

    job.adjust, job.readings[OwnThreadsProbe] = adjust, own_threads
    return job


def ticks_to_verdict(job, interval=300, found=Exchange.NONE):
    """Or None. A watch that a tick asks for finds `found`."""
    job.watches = 0
    for count in range(1, 4 * HOUR // interval):
        job.readings[ShortTrafficProbe] = ShortTraffic(60, int(found)) if job.later else ShortTraffic()
        job.watches += bool(job.later)
        if job.tick(interval):
            return count
        job.store()
    return None


@pytest.mark.parametrize(
    ("interval", "computing", "is_work"),
    [
        (60, (0.4, 0), True),
        (60, (0.2, 0), False),
        (60, (0, 0.4), True),
        (300, (0.6, 0), True),
        (300, (0.4, 0), False),
        (300, (0, 0.9), False),  # a wrapper that runs `ps`
        (300, (0, 2), True),
    ],
)
def test_computing(interval, computing, is_work):
    assert ticks_to_verdict(job_that(computing=computing), interval) == (None if is_work else HOUR // interval)


@pytest.mark.parametrize(("own_threads", "is_work"), [(None, True), ([8], True), ([7], False)])
def test_talk_is_work_unless_stacks_show_that_no_own_thread_ran(own_threads, is_work):
    job = job_that(Exchange.TALK, woken=["8"], own_threads=own_threads)
    assert ticks_to_verdict(job) == (None if is_work else 12)


@pytest.mark.parametrize(("exchange", "ticks"), [(Exchange.TALK, 12), (Exchange.DATA, None)])
def test_beside_a_repeated_line_only_data_is_work(exchange, ticks):
    job = job_that(exchange, woken=["8"])
    job.tick(300, alive=True)
    job.readings |= {NewOutputProbe: NewOutput(False, 80, "log", repeats=10), FileChangeProbe: ChangeReading(True)}
    assert ticks_to_verdict(job) == (ticks and ticks + 1)  # work ends inside an interval


@pytest.mark.parametrize(
    ("lines", "complains", "waits", "writers_wakes", "is_work"),
    [
        (10, True, False, 20, False),
        (10, True, True, 20, False),
        (10, False, False, 20, False),
        (10, False, True, 20, True),
        (1, True, False, 20, True),
        (1, True, False, 1, False),
    ],
    ids=["a retry", "a long poll", "a poll on a timer", "steps", "a rate limit", "a library talks"],
)
def test_what_a_repeated_line_makes_of_talk(lines, complains, waits, writers_wakes, is_work):
    job = job_that(Exchange.TALK, woken=["8"])
    job.readings[NewOutputProbe] = NewOutput(False, 80, "log", "", lines, complains)
    job.readings[PeerWaitProbe] = [PeerWait(PEER, True, 10, 1)] * waits
    talk = job.adjust
    job.adjust = lambda it: (talk(it), setattr(it.traffic, "writers", {7: Writer(80, 80, 0, writers_wakes)}))
    assert (ticks_to_verdict(job) is None) is is_work


@pytest.mark.parametrize(
    ("wakes", "timer", "is_work"), [(5, None, True), (0, None, False), (15, 60, True), (60, 5, False), (9, 0, False)]
)
def test_a_unix_socket_answers_if_the_thread_wakes_more_often_than_its_timer_explains(wakes, timer, is_work):
    job = job_that(woken=["8"])
    job.readings[PeerWaitProbe] = [PeerWait("/run/db.sock", False, wakes, timer)]
    assert (ticks_to_verdict(job) is None) is is_work
    assert job.results["LastWork"] == ("talk with /run/db.sock" if is_work else None)


@pytest.mark.parametrize(("sent", "is_work"), [(2100, False), (300, True), (0, True)])
def test_bytes_beside_a_retrys_line_are_work_unless_short_connections_have_taken_them(sent, is_work):
    job = job_that(woken=["8"])
    job.readings[NewOutputProbe] = NewOutput(False, 210, "log", "", 15, True, unexplained=15 * 700)
    fired = False
    for _ in range(30):
        job.readings[ShortTrafficProbe] = ShortTraffic(60, flow=Flow(sent=sent)) if job.later else ShortTraffic()
        fired |= bool(job.tick(300))
    assert fired is not is_work


@pytest.mark.parametrize(("timeout", "interval"), [(300, 60), (600, 300), (900, 300), (HOUR, 60), (HOUR, 300)])
def test_short_connections_are_looked_for_before_any_warning(timeout, interval):
    job = Simulation(Timeout=timeout)
    job.adjust, job.readings[OwnThreadsProbe] = job_that(woken=["7"]).adjust, [7]
    for _ in range(4 * timeout // interval):
        job.readings[ShortTrafficProbe] = ShortTraffic(60, int(Exchange.TALK)) if job.later else ShortTraffic()
        assert not job.tick(interval) and job.results["DueAt"] is None


@pytest.mark.parametrize("woken", [[], ["7"]])
@pytest.mark.parametrize(("timeout", "interval"), [(300, 60), (900, 300), (1000, 300), (1800, 300), (HOUR, 60)])
def test_the_verdict_begins_with_the_first_tick_at_or_after_its_time(timeout, interval, woken):
    for seed in range(20):
        job, chance, due_at = Simulation(Timeout=timeout), random.Random(seed), None
        job.adjust, began = job_that(woken=woken).adjust, job.now
        for count in itertools.count(1):
            job.readings[ShortTrafficProbe] = ShortTraffic(60 if job.later else 0)
            moment = began + count * interval + chance.uniform(-1, 1)
            moment += seconds_too_early(job.state, 1_800_000_000 + moment) + 0.001  # a sleep never ends early
            if job.tick(moment - job.now):
                break
            due_at = due_at or job.results["DueAt"]
            assert due_at is None or 1_800_000_000 + job.now < due_at
        assert due_at <= 1_800_000_000 + job.now and count == math.ceil(timeout / interval)


def test_one_repeated_warning_does_not_outweigh_an_hour_of_talk():
    for warned_at in range(24):
        job = job_that(Exchange.TALK, woken=["8"], own_threads=[8])
        for count in range(40):
            job.readings[NewOutputProbe] = NewOutput(False, 80, "log") if count == warned_at else NewOutput()
            job.readings[ShortTrafficProbe] = ShortTraffic(60 if job.later else 0)
            assert not job.tick(300)


def test_the_hang_of_a_talker_is_caught_on_time():
    job = job_that(Exchange.TALK, woken=["7", "8"], own_threads=[7])
    assert not any(job.tick(300) for _ in range(15))
    job.adjust = job_that(Exchange.TALK, woken=["8"]).adjust
    assert ticks_to_verdict(job) == 12


def test_only_a_job_that_keeps_waking_is_watched_and_the_verdict_is_not_late():
    silent, waking = job_that(), job_that(woken=["7"])
    assert (ticks_to_verdict(silent), silent.watches) == (12, 0)
    assert (ticks_to_verdict(waking), waking.watches) == (12, 2)
    assert ticks_to_verdict(job_that(woken=["7"]), found=Exchange.DATA) is None


def test_no_verdict_comes_while_the_watch_fails():
    job = job_that(woken=["7"])
    job.readings[ShortTrafficProbe] = ShortTraffic(unavailable="it failed")
    assert not any(job.tick(300) for _ in range(20))
    assert "cannot be judged: it failed" in job.results["Problem"]
