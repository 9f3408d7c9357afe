"""What holds for any history of signs, whatever the ticks and the timeout."""

from hypothesis import given, settings
from hypothesis import strategies as st

from condor_watchdog.probes.files.probes import ChangeReading, FileChangeProbe
from condor_watchdog.probes.gpu import GpuProbe, GpuReading
from condor_watchdog.probes.logs.new_output import NewOutput, NewOutputProbe
from condor_watchdog.probes.network.flows import Flow, ShortTraffic
from condor_watchdog.probes.network.probe import ShortTrafficProbe
from condor_watchdog.probes.processes.computing import Computing
from condor_watchdog.probes.stacks.own_threads import OwnThreadsProbe
from condor_watchdog.probes.storage import StorageProbe, StorageWaits
from condor_watchdog.thresholds import SIGNS, TALK, TENTATIVE, Level
from tests.rules.simulation import Simulation


def tick(job, seconds, shares):
    """Gives each sign that share of its threshold, by the measurement behind it. A share of 1 or less is none at all
    where any amount would count.
    """

    def amount(name):
        return (
            shares.get(name, 0) * SIGNS[name].threshold * seconds if SIGNS[name].threshold else shares.get(name, 0) > 1
        )

    def adjust(activity):
        traffic = activity.traffic
        activity.computing = Computing(amount("computing"), amount("computing by children"))
        activity.cpu, activity.busiest_cpu = amount("CPU use"), amount("a busy process")
        activity.woken, activity.runnable = ["7"], ["7"] * amount("a runnable thread")
        activity.spawned_unseen = amount("unaccounted children")
        traffic.read, traffic.tcp, traffic.busiest_tcp = amount("reads"), amount("I/O"), amount("traffic")
        traffic.fetched, traffic.faulted = amount("reads from storage"), amount("page faults")
        flows = {"data": Flow(9000, 90, 1, 1), "data sent": Flow(90, 90_000, 1, 1), "talk": Flow(90, 90, 1, 1)}
        traffic.flows = [(flow, "peer") for name, flow in flows.items() if amount(name)]

    is_new = amount("new lines") or amount("file changes") or amount("writes out of sight")
    job.adjust, job.readings = adjust, {
        NewOutputProbe: NewOutput(is_new, amount("writes to files"), new_in="log" * amount("new lines")),
        FileChangeProbe: ChangeReading(amount("output"), otherwise=amount("file changes")),
        GpuProbe: GpuReading(True, amount("a busy GPU") / seconds),
        StorageProbe: StorageWaits(amount("answers from storage") / seconds),
        ShortTrafficProbe: ShortTraffic(60 if job.later else 0),
        OwnThreadsProbe: [7],
    }  # fmt: skip
    return job.tick(seconds)


def clocks(job):
    return job.state.execution.quiet_seconds(job.options)


SHARES = st.dictionaries(st.sampled_from(list(SIGNS)), st.sampled_from([0.3, 0.9, 1.5, 4, 50]), max_size=3)
HISTORIES = st.lists(st.tuples(st.one_of(st.just({}), SHARES), st.one_of(st.just({}), SHARES)), max_size=30)
PACES = st.sampled_from([(0.75, 3), (5, 60), (20, 120), (60, 300), (300, 1800)])


def test_each_sign_restarts_the_clocks_of_its_level_and_is_named():
    for name, row in ((name, row) for name, row in SIGNS.items() if name == TALK or name not in TENTATIVE):
        job = Simulation(Timeout=3600)
        for shares in ({}, {}, {name: 1.5}) if name != TALK else [{name: 1.5}] * 6:
            tick(job, 300, shares)
        assert (clocks(job)["stall"], clocks(job)["idle"] == 0) == (0, row.level is Level.WORK), name
        assert job.state.execution.rules["stall"].last.name == name


@given(HISTORIES, PACES)
@settings(max_examples=150)
def test_work_is_always_life(history, pace):
    job = Simulation(Timeout=pace[1])
    for shares, _ in history + [({}, {})] * 8:
        firing = tick(job, pace[0], shares)
        assert "stall" not in firing or clocks(job)["idle"] >= pace[1]
        assert clocks(job)["stall"] <= clocks(job)["idle"] or job.state.execution.rules["stall"].period.talked


@given(HISTORIES, PACES)
@settings(max_examples=150)
def test_more_of_any_sign_never_brings_a_verdict_sooner(history, pace):
    less, more = Simulation(Timeout=pace[1]), Simulation(Timeout=pace[1])
    for shares, extra in history + [({}, {})] * 20:
        if tick(less, pace[0], shares):
            return
        assert not tick(more, pace[0], {name: shares.get(name, 0) + extra.get(name, 0) for name in SIGNS})
    raise AssertionError("a job with no sign got no verdict")
