"""Takes recorded ticks through the real engine, with the recorded readings in place of the probes."""

from typing import NamedTuple, Optional

from condor_watchdog.condor.ad import Ad
from condor_watchdog.condor.job import Job
from condor_watchdog.condor.site import Site
from condor_watchdog.probes.base import Unavailable
from condor_watchdog.probes.calls import CallProbe, CallReading
from condor_watchdog.probes.catalog import PROBES
from condor_watchdog.probes.gpu import GpuProbe, GpuReading
from condor_watchdog.probes.liveness import JobLiveness, LivenessProbe
from condor_watchdog.probes.network.flows import ShortTraffic
from condor_watchdog.probes.network.probe import ShortTrafficProbe
from condor_watchdog.probes.network.waits import PeerWait, PeerWaitProbe
from condor_watchdog.probes.processes.probe import FullScanProbe, ProcessProbe, ProcessReading
from condor_watchdog.probes.processes.sample import JobSample
from condor_watchdog.probes.spin.probe import SpinProbe
from condor_watchdog.probes.spin.reading import SpinReading
from condor_watchdog.probes.stacks.own_threads import OwnThreadsProbe
from condor_watchdog.probes.storage import StorageProbe, StorageWaits
from condor_watchdog.probes.trace import Trace, TraceProbe
from condor_watchdog.rules import RULES
from condor_watchdog.storage.codec import restore
from condor_watchdog.tick.options import read_options
from condor_watchdog.tick.probe_runner import ProbeRunner
from condor_watchdog.tick.state import FORMAT, State
from condor_watchdog.tick.tick import assess

_READINGS = {
    CallProbe: CallReading,
    FullScanProbe: bool,
    GpuProbe: GpuReading,
    LivenessProbe: JobLiveness,
    OwnThreadsProbe: Optional[list[int]],
    PeerWaitProbe: list[PeerWait],
    ShortTrafficProbe: ShortTraffic,
    SpinProbe: SpinReading,
    StorageProbe: StorageWaits,
    TraceProbe: Trace,
}
_READ_BY_RULES = {probe for rule in RULES.values() for probe in rule.needs}


class MissingLook(BaseException):
    """No Exception, which the engine would take for the failure of one rule."""


class Tick(NamedTuple):
    seconds: float  # since the first
    firing: list
    results: dict
    runner: ProbeRunner


class _Runner(ProbeRunner):
    def __init__(self, job, options, state, now, tick, awaits_watch):
        super().__init__(job, options, None, state)
        self._now, self._tick, self._awaits_watch = now, tick, awaits_watch

    def now(self):
        return self._now

    def wall_time(self):
        return 1_800_000_000 + self._now

    def save(self):
        pass

    def note_failure(self, error):
        raise error

    def run_once(self, probe):
        self._look(type(probe))
        return super().run_once(probe)

    def collect(self, probes):
        """A diagnosis gets no readings, so a replay has verdicts and not their reasons."""
        for probe in map(type, probes):
            if probe in _READ_BY_RULES or probe.__name__ in self._tick["looks"]:
                yield self._reading(probe, self._look(probe))
            else:
                yield Unavailable(probe.subject, "it is not recorded") if probe not in PROBES else None

    def _look(self, probe):
        if probe.__name__ not in self._tick["looks"]:
            raise MissingLook(probe.__name__)
        return self._tick["looks"][probe.__name__]

    def _reading(self, probe, look):
        if "unseen" in look:
            return restore(Unavailable, look["unseen"])
        if probe is ProcessProbe:
            return _processes(look["reading"])
        reading = restore(_READINGS.get(probe) or probe.reading_type, look["reading"])
        if probe is ShortTrafficProbe and not self._awaits_watch:
            return ShortTraffic()
        if probe is ShortTrafficProbe and reading == ShortTraffic():
            raise MissingLook("ConnectionWatchProbe")
        return reading


def _processes(recorded):
    sample, before = (restore(Optional[JobSample], recorded[name]) for name in ("sample", "before"))
    reading = ProcessReading(sample, before, None, recorded["unavailable"], recorded["earlier_losses"])
    if recorded["activity"]:
        reading.measure(before, sample)
    return reading


def replay(ticks):
    """Yields what the engine makes of each. Raises MissingLook where it asks for a look that was not taken then."""
    ad = Ad.parse("".join(f"{name} = {text}\n" for name, text in ticks[0]["settings"].items()).encode())
    job, options, state = Job(ad, {}), read_options(ad, Site()), State(FORMAT, "run")
    now, later = 0.0, None
    for number, tick in enumerate(ticks, 1):
        vars(job).update(tick["job"])
        state.follow(job)
        now += tick["seconds"]
        runner = _Runner(job, options, state, now, tick, later is not None)
        try:
            results = assess(runner, state, [], {}, None)
        except MissingLook as probe:
            raise MissingLook(f"tick {number} needs a look by {probe}, which the recording lacks") from None
        later = runner.later
        yield Tick(now, state.execution.firing, results, runner)
