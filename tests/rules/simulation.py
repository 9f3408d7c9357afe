"""A job on a fake clock, at the scale that users have: ticks of minutes and timeouts of hours."""

from condor_watchdog import rules
from condor_watchdog.activity import Activity, ThreadTime
from condor_watchdog.clock import Timeline
from condor_watchdog.condor.ad import Ad
from condor_watchdog.condor.site import Site
from condor_watchdog.records import parse_json, restore, to_json
from condor_watchdog.results import Measurements
from condor_watchdog.rules import loop
from condor_watchdog.rules.base import SUSPECTED, Observation
from condor_watchdog.samples import CallNews, FileNews, LogNews, Trace, TracedCall
from condor_watchdog.settings import read_settings
from condor_watchdog.verdict import firing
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


class Simulation:
    def __init__(self, **settings):
        ad = Ad.parse(ad_text({"Watchdog" + name: value for name, value in settings.items()}))
        self.settings = read_settings(ad, Site())
        assert self.settings.all_problems == []
        self.now, self.timeline, self.memory, self.measured = 1000.0, Timeline(), rules.Memory(), Measurements()
        self.trace, self.traces = YIELDS, []
        self.timeline.advance(self.now, True, False, self.settings.grace, False)

    def tick(self, seconds, cores=0.0, rate=0, alive=False, spins=False, running=True, paused=False, unseen="", **logs):
        """The rules that fire. `alive` shows every sign of life."""
        self.now += seconds
        cores = 1.0 if alive or spins else cores
        activity = Activity(cpu=cores * seconds, moved=int(rate * seconds), ran=cores > 0 or rate > 0)
        if spins:
            activity.runnable, activity.thread_times = ["7"], {"7": ThreadTime(seconds / 2, seconds / 2)}
        seen = Observation(
            self.timeline.advance(self.now, running, paused, self.settings.grace, False),
            activity=None if unseen else activity,
            processes_unseen=unseen,
            files=FileNews(watched_changed=alive, any_changed=alive, watched_unseen=unseen),
            logs=LogNews(grew=alive or bool(logs), progressed=alive, unseen=unseen, **logs),
            calls=CallNews({} if alive else {"7": "read(3)"}),
        )
        findings = rules.judge(self.settings, seen, self.memory)
        if "loop" in findings and findings["loop"].status == SUSPECTED:
            self.traces.append(self.now)
            findings["loop"] = loop.conclude(self.settings, Trace({"7": self.trace}), self.memory.spin)
        self.measured.update(self.settings, seen)
        self.findings = findings
        return firing(findings)

    def hang(self, seconds, rule, **more):
        return self.tick(seconds, spins=rule == "loop", **more)

    def store(self):
        """Through the state's format and back. Returns its size."""
        data = to_json(self.memory)
        assert restore(rules.Memory, parse_json(data)) == self.memory
        return len(data) + len(to_json(self.measured))
