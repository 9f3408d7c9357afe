"""Computing in bursts and talking, at users' scale."""

import pytest

from condor_watchdog.probes.files.probes import ChangeReading, FileChangeProbe
from condor_watchdog.probes.logs.new_output import NewOutput, NewOutputProbe
from condor_watchdog.probes.network.flows import Exchange, Flow
from condor_watchdog.probes.network.probe import ShortTraffic, ShortTrafficProbe
from condor_watchdog.probes.processes.computing import Computing
from condor_watchdog.probes.stacks.own_threads import OwnThreadsProbe
from tests.rules.simulation import HOUR, Simulation

FLOWS = {Exchange.NONE: Flow(), Exchange.TALK: Flow(2000, 2000, 10, 10), Exchange.DATA: Flow(20_000, 2000, 10, 10)}


def job_that(exchange=Exchange.NONE, computing=(0, 0), woken=(), own_threads=None):
    job = Simulation(Timeout=HOUR)

    def adjust(activity):
        activity.traffic.flows = [(FLOWS[exchange], "10.0.0.9:443")]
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
    job.readings |= {NewOutputProbe: NewOutput(appended=80, repeats_in="log"), FileChangeProbe: ChangeReading(True)}
    assert ticks_to_verdict(job) == (ticks and ticks + 1)  # work ends inside an interval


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
