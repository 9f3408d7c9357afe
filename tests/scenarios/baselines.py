"""Our rendering of four rules in use elsewhere. They read the samples that the hook has just stored."""

from condor_watchdog.probes.processes.usage import measure
from condor_watchdog.rules.base import Clock, Interval, Window
from condor_watchdog.tick.state import parse_state

NAMES = ("Lifetime CPU", "Sandbox mtime", "Window CPU", "Output mtime")
CORES = 0.05


class Baselines:
    def __init__(self, timeout):
        self._timeout = timeout
        self.fired = set()
        self._before = None
        self._was_running = False
        self._cpu = self._age = 0
        self._unchanged, self._silent, self._window = Clock(), Clock(), Window()

    def see(self, stored, running):
        """Like our rules, they are spared the time that a job is suspended."""
        now, before = parse_state(stored), self._before
        counts, self._before, self._was_running = running and self._was_running, now, running
        sample = _sample(now)
        if before is None or before.execution.pid != now.execution.pid:
            self._cpu += sum(process.cpu + process.child_cpu for process in sample.processes) / 100
            self._age += now.execution.timeline.age
        elif counts:
            seconds = now.execution.timeline.last_tick - before.execution.timeline.last_tick
            changed = [_digests(now, group) != _digests(before, group) for group in ("scratch", "output")]
            self._judge(seconds, measure(_sample(before), sample).cpu, changed)

    def _judge(self, seconds, cpu, changed):
        self._cpu, self._age = self._cpu + cpu, self._age + seconds
        self._window.add(seconds, cpu, self._timeout)
        for clock, has_changed in zip((self._unchanged, self._silent), changed):
            if has_changed:
                clock.restart()
            else:
                clock.advance(Interval(seconds, True, True, seconds))
        verdicts = (
            self._age >= self._timeout and self._cpu / self._age < CORES,
            self._unchanged.has_reached(self._timeout),
            self._window.covers(self._timeout) and self._window.rate() < CORES,
            self._silent.has_reached(self._timeout),
        )
        self.fired.update(name for name, fires in zip(NAMES, verdicts) if fires)


def _digests(state, group):
    return state.probes["file_changes"].digests[group]


def _sample(state):
    return state.execution.probes["processes"].sample
