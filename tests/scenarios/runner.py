"""Runs a scenario's program against the real hook."""

import re
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from tests.support import Unavailable
from tests.support.jobs import Job

from .rows import ONE_TIMEOUT, STALL, TIMEOUT
from .staging import STAGES

INTERVAL = TIMEOUT / 4
AT_ONCE = 5
ALONE = {"timeout alone": ONE_TIMEOUT, "stall alone": STALL}
_PATIENCE = 60
_PROGRAMS = Path(__file__).parent / "programs"
_building = threading.Lock()


@dataclass
class Outcome:
    words: dict
    verdicts: dict = field(default_factory=dict)  # the results at the first `stuck`, by the settings' key
    last: dict = field(default_factory=dict)
    seconds: dict = field(default_factory=dict)  # from the start to that verdict
    states: dict = field(default_factory=dict)  # at each tick
    unharmed: bool = False

    def stays_unknown(self, key):
        """A job that the watchdog cannot judge has not been found healthy."""
        return self.states[key].count("unknown") > len(self.states[key]) / 2


def command_for(text, build_folder):
    name, *arguments = text.split()
    source = _PROGRAMS / name
    if source.suffix in (".py", ".sh"):
        return [sys.executable if source.suffix == ".py" else "bash", source, *arguments]
    compiler, product = ("cc", source.stem) if source.suffix == ".c" else ("javac", f"{source.stem}.class")
    if not shutil.which(compiler):
        raise Unavailable(f"{name} needs {compiler}")
    with _building:
        if not (build_folder / product).exists():
            flags = ["-pthread", "-o", build_folder / product] if compiler == "cc" else ["-d", build_folder]
            subprocess.run([compiler, source, *flags], check=True)
    return [build_folder / product, *arguments] if compiler == "cc" else ["java", "-cp", build_folder, source.stem]


def run_case(case, expect_stuck, folder, build_folder, baselines=None):
    """For at least three timeouts if healthy, else until every rule has fired. `baselines` adds ALONE."""
    job = Job(folder)
    stage = STAGES.get(case.staging, case.staging)(job)
    try:
        text = case.command.format(**stage.words)
        command = stage.command(text, build_folder) or command_for(text, build_folder)
        settings = {**case.settings, **(ALONE if baselines else {})}
        watchers = {key: job.watch(chirp=True, **_filled(each, stage.words)) for key, each in settings.items()}
        job.start(command, stage.through)
        stage.after_start()
        outcome = Outcome({**stage.words, "pid": job.pid})
        began, ticks = time.monotonic(), 0
        while True:
            seconds = time.monotonic() - began
            stage.before_tick(seconds, command)
            for key, watcher in watchers.items():
                if key not in outcome.verdicts or key == "stall alone":
                    watcher.tick()
                    outcome.last[key] = dict(watcher.results)
                    outcome.states.setdefault(key, []).append(watcher["State"])
                    if watcher["State"] == "stuck" and key not in outcome.verdicts:
                        outcome.verdicts[key], outcome.seconds[key] = outcome.last[key], time.monotonic() - began
            if baselines:
                baselines.see(
                    (watchers["stall alone"].state_folder / "state.json").read_bytes(), job.ad["JobState"] == "Running"
                )
            ticks += 1
            long_enough = seconds > 3 * TIMEOUT and ticks > 6
            if baselines and expect_stuck and ONE_TIMEOUT in case.settings.values():
                long_enough &= "timeout alone" in outcome.verdicts
            caught = outcome.verdicts.keys() >= case.settings.keys() and (long_enough or not baselines)
            if (caught or seconds > _PATIENCE) if expect_stuck else long_enough:
                outcome.unharmed = job.is_unharmed()
                return outcome
            time.sleep(max(0, began + seconds + INTERVAL - time.monotonic()))
    finally:
        stage.close()
        job.close()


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
