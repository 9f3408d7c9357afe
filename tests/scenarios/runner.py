"""Runs a scenario's program against the real hook."""

import copy
import itertools
import re
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from tests.support import Unavailable
from tests.support.jobs import Job
from tests.support.network import enter_own_network
from tests.support.waiting import wait_for

from .pace import SHORT, TIMEOUT
from .rows import ONE_TIMEOUT, STALL
from .staging import STAGES

AT_ONCE = 5
ALONE = {"timeout alone": ONE_TIMEOUT, "stall alone": STALL}
_PATIENCE = 60
_PROGRAMS = Path(__file__).parent / "programs"
_INTERPRETERS = {
    ".py": sys.executable,
    ".sh": "bash",
    ".R": "Rscript",
    ".pl": "perl",
    ".jl": "julia",
    ".js": "node",
    ".mjs": "node",
    ".m": "octave-cli",
}
_starting = threading.Semaphore(2)  # or the first interval of dozens of jobs would be all start-up
_building = threading.Lock()


@dataclass
class Outcome:
    words: dict
    verdicts: dict = field(default_factory=dict)  # the results at the first `stuck`, by the settings' key
    last: dict = field(default_factory=dict)
    seconds: dict = field(default_factory=dict)  # from the start to that verdict
    states: dict = field(default_factory=dict)  # at each tick
    warned: set = field(default_factory=set)  # the keys under which a verdict was ever due
    unharmed: bool = False
    recordings: dict = field(default_factory=dict)  # the lines of each watcher, under `baselines`

    def stays_unknown(self, key):
        """A job that the watchdog cannot judge has not been found healthy."""
        return self.states[key].count("unknown") > len(self.states[key]) / 2


def command_for(text, build_folder):
    name, *arguments = text.split()
    source = _PROGRAMS / name
    if interpreter := _INTERPRETERS.get(source.suffix):
        if not shutil.which(interpreter):
            raise Unavailable(f"{name} needs {interpreter}")
        return [interpreter, source, *arguments]
    compiler, product = ("cc", source.stem) if source.suffix == ".c" else ("javac", f"{source.stem}.class")
    if not shutil.which(compiler):
        raise Unavailable(f"{name} needs {compiler}")
    with _building:
        if not (build_folder / product).exists():
            flags = ["-pthread", "-o", build_folder / product] if compiler == "cc" else ["-d", build_folder]
            subprocess.run([compiler, source, *flags], check=True)
    return [build_folder / product, *arguments] if compiler == "cc" else ["java", "-cp", build_folder, source.stem]


def run_case(case, expect_stuck, folder, build_folder, baselines=None, pace=SHORT):
    """Runs a healthy case until a wrong verdict would have come, and a stuck one until every rule has fired.

    `baselines` adds ALONE, and has the ticks recorded.
    """
    with ThreadPoolExecutor(1) as own_thread:  # a network namespace belongs to a thread
        return own_thread.submit(_run, case, expect_stuck, folder, build_folder, baselines, pace).result()


def _run(case, expect_stuck, folder, build_folder, baselines, pace):
    if pace is not SHORT:
        enter_own_network()
    with ExitStack() as cleanup:
        job = cleanup.enter_context(closing(Job(folder)))
        ticking = cleanup.enter_context(ThreadPoolExecutor())
        with nullcontext() if pace is SHORT else _starting:
            cleanup.callback(job.kill)
            stage = cleanup.enter_context(closing(STAGES.get(case.staging, case.staging)(job)))
            text = case.command.format(**stage.words)
            command = stage.command(text, build_folder) or command_for(text, build_folder)
            job.start(command, stage.through)
            stage.after_start()
            if pace is not SHORT:
                _wait_for_start_up(job)
        wanted = {**(ALONE if baselines else {}), **case.settings}
        twins = {key: next(first for first in wanted if wanted[first] == it) for key, it in wanted.items()}
        settings = {key: wanted[key] for key in twins.values()}  # equal settings share one watcher
        watchers = {
            key: job.watch(chirp=True, **_filled(pace.stretch(it), stage.words)) for key, it in settings.items()
        }
        outcome, began, ticks = Outcome({**stage.words, "pid": job.pid}), time.monotonic(), {}
        records = {key: folder / f"{number}.jsonl" for number, key in enumerate(watchers) if baselines}
        for key, path in records.items():
            watchers[key].hook = [sys.executable, "-I", _PROGRAMS.with_name("recording_hook.py"), path]

        def tick(key, watcher):
            started, watcher.through = time.monotonic() - began, stage.ticks_through
            watcher.tick()
            outcome.last[key] = dict(watcher.results)
            outcome.states.setdefault(key, []).append(watcher["State"])
            outcome.warned.update([key] if watcher["DueAt"] else [])
            if watcher["State"] == "stuck" and key not in outcome.verdicts:
                outcome.verdicts[key] = outcome.last[key]
                outcome.seconds[key] = time.monotonic() - began if pace is SHORT else started
            if baselines and key == "stall alone":
                baselines.see((watcher.state_folder / "state.json").read_bytes(), job.ad["JobState"] == "Running")

        for rounds in itertools.count(1):
            seconds = time.monotonic() - began
            stage.before_tick(seconds * TIMEOUT / pace.timeout, command)
            for key, watcher in watchers.items():
                # As the sweep does, a round passes over a tick that is still watching the job's sockets.
                if (key not in outcome.verdicts or key == "stall alone") and (key not in ticks or ticks[key].done()):
                    if key in ticks:
                        ticks[key].result()
                    ticks[key] = ticking.submit(tick, key, watcher)
                    if pace is SHORT:
                        ticks[key].result()
            wait(ticks.values(), pace.interval / 2)
            if pace is SHORT:
                long_enough, patience = seconds > 3 * TIMEOUT and rounds > 6, _PATIENCE
            else:
                long_enough, patience = seconds > pace.latest_verdict, pace.latest_verdict + pace.interval
            caught = all(twins[key] in outcome.verdicts for key in case.settings) and (long_enough or not baselines)
            if (caught or seconds > patience) if expect_stuck else long_enough:
                outcome.unharmed = job.is_unharmed()
                outcome.recordings = {key: path.read_text() for key, path in records.items()}
                for key, twin in twins.items():
                    _copy_outcome(outcome, twin, key)
                return copy.deepcopy(outcome)
            time.sleep(max(0, began + seconds + pace.interval - time.monotonic()))


def _wait_for_start_up(job):
    def is_asleep():
        first = psutil.Process(job.pid)
        with suppress(psutil.NoSuchProcess):
            return all(each.status() != "running" for each in [first, *first.children(recursive=True)])

    wait_for(is_asleep, "the job to fall asleep", 300, 0.1)


def _copy_outcome(outcome, key, other):
    outcome.warned.update([other] if key in outcome.warned else [])
    for by_key in (outcome.verdicts, outcome.last, outcome.seconds, outcome.states):
        if key in by_key:
            by_key[other] = by_key[key]


def faults_of_stuck(case, outcome):
    """How the first verdict's words fall short of the case's patterns."""
    first = outcome.verdicts.get(next(iter(case.settings)), {})
    patterns = {"Reason": case.reason, **case.results}
    return {
        name: first.get(name)
        for name, pattern in patterns.items()
        if not re.search(pattern.format(**outcome.words), str(first.get(name)))
    }


def _filled(settings, words):
    return {
        name: value.format(**words) if name.endswith("Files") and "{mount}" in value else value
        for name, value in settings.items()
    }
