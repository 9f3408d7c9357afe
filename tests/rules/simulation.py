"""The real engine on a made-up job and a fake clock, at users' scale: ticks of minutes, timeouts of hours."""

from condor_watchdog.condor.ad import Ad
from condor_watchdog.condor.job import Job
from condor_watchdog.condor.site import Site
from condor_watchdog.linux.syscalls import TracedCall
from condor_watchdog.probes.base import Unavailable
from condor_watchdog.probes.calls import CallProbe, CallReading
from condor_watchdog.probes.files.probes import ChangeReading, FileChangeProbe, WatchedFileProbe, WatchedReading
from condor_watchdog.probes.gpu import GpuProbe, GpuReading
from condor_watchdog.probes.liveness import JobLiveness, LivenessProbe
from condor_watchdog.probes.logs.new_output import NewOutput, NewOutputProbe
from condor_watchdog.probes.logs.probe import LogProbe
from condor_watchdog.probes.logs.scanner import LogReading, Matches
from condor_watchdog.probes.network.flows import ShortTraffic
from condor_watchdog.probes.network.probe import ShortTrafficProbe
from condor_watchdog.probes.network.waits import PeerWaitProbe
from condor_watchdog.probes.processes.probe import FullScanProbe, ProcessProbe, ProcessReading
from condor_watchdog.probes.processes.sample import JobSample
from condor_watchdog.probes.processes.usage import Activity, ThreadTime
from condor_watchdog.probes.storage import StorageProbe, StorageWaits
from condor_watchdog.probes.trace import ThreadTrace, Trace, TraceProbe
from condor_watchdog.rules import loop
from condor_watchdog.storage.codec import parse_json, to_json
from condor_watchdog.tick.options import read_options
from condor_watchdog.tick.probe_runner import ProbeRunner
from condor_watchdog.tick.state import FORMAT, State, parse_state
from condor_watchdog.tick.tick import assess
from tests.support.jobs import ad_text

HOUR = 3600
YIELDS = [TracedCall("sched_yield", "sched_yield()", 0)] * loop.TRACED_CALLS


def settings_for(rule, timeout):
    more = {
        "file": {"Files": "out"},
        "progress": {"ProgressPattern": "step"},
        "done": {"DonePattern": "bye"},
        "error": {"ErrorPattern": "FATAL"},
    }
    return {f"{rule.title()}Timeout": timeout, **more.get(rule, {})}


class StagedRunner(ProbeRunner):
    """Hands the engine made-up readings, by the class of the probe. A function is called with the probe."""

    def __init__(self, simulation, readings):
        super().__init__(simulation.job, simulation.options, None, simulation.state)
        self._now, self._readings = simulation.now, readings

    def now(self):
        return self._now

    def wall_time(self):
        return 1_800_000_000 + self._now

    def collect(self, probes):
        for probe in probes:
            reading = self._readings.get(type(probe), Unavailable(probe.subject, "it is not staged"))
            yield reading(probe) if callable(reading) else reading

    def save(self):
        pass

    def note_failure(self, error):
        raise error


class Simulation:
    def __init__(self, ad=None, **settings):
        ad = Ad.parse(
            ad_text({"JobPid": 7, **(ad or {}), **{"Watchdog" + name: each for name, each in settings.items()}})
        )
        self.job, self.options = Job(ad, {}), read_options(ad, Site())
        assert self.options.all_problems == []
        self.now, self.state = 1000.0, State(FORMAT, "run")
        self.trace, self.traces = YIELDS, []
        self.readings = {}  # for every tick, in place of the usual ones
        self.adjust = lambda activity: None  # for what `tick` has no argument for
        self.tick(0)

    @property
    def measured(self):
        return self.state.measurements

    def tick(
        self, seconds, cores=0.0, rate=0, alive=False, spins=False, running=True, paused=False, unavailable="", **logs
    ):
        """The rules that fire. `alive` shows every sign of life; `logs` are matching lines, by rule."""
        self.now += seconds
        self.job.suspended = not running
        cores = 1.0 if alive or spins else cores
        activity = Activity()
        activity.cpu = activity.busiest_cpu = cores * seconds
        activity.traffic.read, activity.ran = int(rate * seconds), cores > 0 or rate > 0
        if spins:
            activity.runnable, activity.thread_times = ["7"], {"7": ThreadTime(seconds / 2, seconds / 2)}
        matches = {f"Watchdog{rule.title()}Pattern": Matches(line, line) for rule, line in logs.items()}
        readings = {
            LivenessProbe: JobLiveness(True, paused=paused),
            ProcessProbe: Unavailable("", unavailable)
            if unavailable
            else ProcessReading(JobSample(), JobSample(), activity),
            FullScanProbe: False,
            ShortTrafficProbe: ShortTraffic(),
            PeerWaitProbe: [],
            StorageProbe: StorageWaits(),
            GpuProbe: GpuReading(),
            NewOutputProbe: NewOutput(is_new=alive),
            CallProbe: CallReading({} if alive else {"7": "read(3)"}),
            WatchedFileProbe: WatchedReading(alive, unavailable=unavailable),
            FileChangeProbe: ChangeReading(alive),
            LogProbe: LogReading(grew=alive or bool(logs), matches=matches, progressed=alive, unavailable=unavailable),
            TraceProbe: self._trace,
        }
        self.adjust(activity)
        runner = StagedRunner(self, {**readings, **self.readings})
        self.results = assess(runner, self.state, [], {}, None)
        self.later = runner.later
        return self.state.execution.firing

    def _trace(self, _):
        self.traces.append(self.now)
        return Trace({"7": ThreadTrace(self.trace)})

    def hang(self, seconds, rule, **more):
        return self.tick(seconds, spins=rule == "loop", **more)

    def store(self):
        """Through the state's format and back. Returns its size."""
        data = to_json(self.state)
        assert parse_json(to_json(parse_state(data))) == parse_json(data)
        return len(data)
