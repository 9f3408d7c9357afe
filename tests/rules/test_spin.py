"""`spin` on the fake clock, with ticks of minutes and timeouts of hours."""

import pytest

from condor_watchdog.probes.processes.probe import ProcessProbe, ProcessReading
from condor_watchdog.probes.processes.sample import JobSample, Process, Thread
from condor_watchdog.probes.processes.usage import measure
from condor_watchdog.probes.spin.probe import SpinProbe
from condor_watchdog.probes.spin.reading import Rank, SpinReading, SpinWait
from condor_watchdog.storage.codec import parse_json, to_json
from condor_watchdog.tick.state import parse_state
from tests.rules.simulation import HOUR, Simulation

LAUNCHER, RANK_0, RANK_1, EVENTS, HELPER = 7, 10, 20, 11, 12
PIDS = {LAUNCHER: LAUNCHER, RANK_0: RANK_0, EVENTS: RANK_0, HELPER: RANK_0, RANK_1: RANK_1}
JVM, COLLECTOR = RANK_0, EVENTS
TICKS = pytest.mark.parametrize("step", [20, 60, 300, 900])


class Ranks:
    """A launcher and two ranks that wait. A test changes what the counters and the next look show."""

    def __init__(self, timeout=HOUR):
        self.simulation = Simulation(SpinTimeout=timeout)
        self.cores = {RANK_0: 1, RANK_1: 1}
        self.used, self.states, self.tcp, self.children = dict.fromkeys(PIDS, 0.0), {}, 0, 0.0
        self.messages, self.wait, self.answer, self.looks = 0, {}, None, 0
        self.sample = self._sample()

    def _sample(self):
        def ticks(*tids):
            return int(100 * sum(self.used[tid] for tid in tids))

        states = {tid: self.states.get(tid, "R" if self.cores.get(tid, 0) > 0.5 else "S") for tid in PIDS}
        threads = [Thread(t, pid, states[t], int(self.used[t] * 1e9), 0, ticks(t), 0, 0) for t, pid in PIDS.items()]
        processes = [
            Process(pid, 1, 1, "ranks", states[pid], ticks(*(t for t in PIDS if PIDS[t] == pid)), 0, 0, 0, 0, 0)
            for pid in (LAUNCHER, RANK_0, RANK_1)
        ]
        processes[0] = processes[0]._replace(child_cpu=int(100 * self.children))
        return JobSample(processes, threads, tcp={"1": self.tcp})

    def _look(self, probe):
        self.looks += 1
        waits = [
            SpinWait(tid, pid, 400, True, 4096, {"rbx": 1}, [5])._replace(**self.wait)
            for tid, pid in probe.busy.items()
        ]
        return self.answer or SpinReading(0, [Rank(RANK_0, 0), Rank(RANK_1, 1)], waits, [EVENTS], self.messages)

    def tick(self, seconds, **more):
        for tid, cores in self.cores.items():
            self.used[tid] += cores * seconds
        before, self.sample = self.sample, self._sample()
        reading = ProcessReading(self.sample, before, measure(before, self.sample))
        self.simulation.readings = {ProcessProbe: reading, SpinProbe: self._look}
        return self.simulation.tick(seconds, **more) == ["spin"]

    def fires_after(self, step, most=6 * HOUR, each_tick=lambda seconds: None):
        for seconds in range(step, most + 1, step):
            each_tick(seconds)
            if self.tick(step):
                return seconds
        return None

    def result(self, name):
        return self.simulation.results[name]


class Jvm(Ranks):
    def __init__(self, collecting, others):
        super().__init__()
        self.cores = {COLLECTOR: collecting, JVM: others}
        self.answer = SpinReading(jvms=[JVM], collectors=[COLLECTOR])


@TICKS
@pytest.mark.parametrize("make", [Ranks, lambda: Jvm(1, 0.01)], ids=["ranks", "jvm"])
def test_it_fires_at_the_timeout_and_not_before(make, step):
    job = make()
    assert HOUR <= job.fires_after(step) <= HOUR + 2 * step
    assert job.looks <= 10


SIGNS = {
    "shared memory": lambda job: setattr(job, "messages", job.messages + 1),
    "a byte over TCP": lambda job: setattr(job, "tcp", job.tcp + 1),
    "the stack": lambda job: job.wait.update(stacks=[job.wait.get("stacks", [5])[0] + 1]),
    "a register": lambda job: job.wait.update(registers={"rbx": job.wait.get("registers", {"rbx": 1})["rbx"] + 1}),
    "another thread of a rank": lambda job: job.used.update({HELPER: job.used[HELPER] + 1e-5}),
    "a child's burst": lambda job: setattr(job, "children", job.children + 2),
}


@TICKS
@pytest.mark.parametrize("sign", SIGNS)
def test_one_sign_in_each_window_is_enough(sign, step):
    job = Ranks()
    assert job.fires_after(step, 12 * HOUR, lambda seconds: seconds % HOUR or SIGNS[sign](job)) is None
    assert HOUR - step <= job.fires_after(step) <= 1.3 * HOUR + 2 * step


@pytest.mark.parametrize("step", [1, 300])
@pytest.mark.parametrize(("cores", "fires"), [(0.0005, True), (0.01, False)])
def test_rest_of_the_job_must_do_next_to_nothing(cores, fires, step):
    job = Ranks(timeout=12 * step)
    job.cores[LAUNCHER] = cores
    assert bool(job.fires_after(step, 50 * step)) == fires


def test_hourly_timer_of_the_library_is_no_work():
    job = Ranks(timeout=4 * HOUR)
    assert job.fires_after(300, each_tick=lambda seconds: seconds % HOUR or job.used.update({EVENTS: seconds / 1e7}))


def test_thread_that_computes_inside_the_library_never_fires():
    job = Ranks()
    job.wait["polls"] = False
    assert job.fires_after(60) is None
    assert job.looks <= 6 * 9
    assert job.simulation.measured.record.longest_quiet == 0


def test_few_samples_must_add_up_first():
    job = Ranks()
    job.wait["samples"] = 10
    job.fires_after(300)
    assert job.looks == 20


@pytest.mark.parametrize(("collecting", "others"), [(1, 0.03), (0.3, 0.01)])
def test_jvm_that_gets_on_never_fires(collecting, others):
    assert Jvm(collecting, others).fires_after(60) is None


def test_many_collectors_do_not_outweigh_a_thread_that_gets_on():
    job = Jvm(1, 0.03)
    job.cores[HELPER] = 1
    job.answer.collectors.append(HELPER)
    assert job.fires_after(60) is None


def test_jvm_beside_a_working_process_never_fires():
    job = Jvm(1, 0)
    assert job.fires_after(60, each_tick=lambda seconds: setattr(job, "children", seconds * 0.2)) is None


def test_job_with_no_mpi_and_no_jvm_is_looked_at_twice_in_a_timeout():
    job = Ranks()
    job.answer = SpinReading(plain=RANK_0)
    assert (job.fires_after(60), job.looks) == (None, 12)


def test_job_that_writes_is_never_looked_at():
    job = Ranks()
    assert not any(job.tick(60, alive=True) for _ in range(200))
    assert job.looks == 0


def test_denial_is_unknown_between_looks_too():
    job = Ranks()
    job.answer = SpinReading(denied="kernel.perf_event_paranoid is 3")
    for _ in range(100):
        assert not job.tick(60)
        assert job.result("State") == "unknown" and "perf_event_paranoid" in job.result("Problem")
    assert job.looks <= 14


def test_time_suspended_does_not_count():
    job = Ranks()
    assert job.fires_after(60, HOUR // 2) is None
    assert not any(job.tick(HOUR, running=False) for _ in range(3))
    assert HOUR // 2 <= job.fires_after(60) <= HOUR // 2 + 180


def test_verdict_ends_with_the_first_message():
    job = Ranks()
    assert job.fires_after(60) and job.tick(60)
    job.messages += 1
    assert not job.tick(60)


def test_reason_names_the_stopped_rank():
    job = Ranks()
    job.cores, job.states = {RANK_0: 1}, {RANK_1: "T"}
    job.fires_after(60)
    assert "(timeout 1h), while rank 1 (pid 20) is stopped and rank 0 (pid 10) spins" in job.result("Reason")


def test_state_does_not_grow_in_a_week():
    job, sizes = Ranks(timeout=30 * 24 * HOUR), []
    for tick in range(7 * 24 * 4):
        job.simulation.state.execution.rules["spin"].since_look = None
        job.wait["stacks"] = [5, 100_000 + tick]
        job.tick(900)
        stored = to_json(job.simulation.state)
        assert parse_json(to_json(parse_state(stored))) == parse_json(stored)
        sizes.append(len(stored))
    assert job.simulation.state.execution.rules["spin"].clock.seconds > 6 * 24 * HOUR
    assert max(sizes) <= 1.01 * sizes[200]  # by then the journal is full
