"""One tick: settings -> probes -> rules -> verdict -> attributes -> those that changed -> state.

The hook and `condor_watchdog run` both call `tick`, with the folder's lock held.
"""

from __future__ import annotations

import time

from .folder import folder_path
from .judge import Judge
from .observe import Observer
from .probes.user import read_probe_report
from .publish import Delivered, Publisher
from .records import to_json
from .results import Measurements, assemble
from .state import FORMAT, State, load_state, mark_outage, save_state
from .text import cause

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .condor.chirp import Chirp
    from .condor.job import Job
    from .folder import StateFolder
    from .settings import Settings

    Results = dict[str, object]

_LOGGED = ("State", "Reason", "Problem")


def tick(job: Job, settings: Settings, folder: StateFolder, stdout: int | None) -> Results:
    """Judge a job that has started, and publish what has changed. Returns all results."""
    state, problem = load_state(folder, job.run)
    publisher = Publisher(job, stdout)
    try:
        results = _judge(job, settings, folder, state, [problem] if problem else [], publisher.chirp)
    except Exception as error:  # our own fault, or the deadline: either way nothing is known of the job
        import traceback

        folder.log(traceback.format_exc())
        state = State(FORMAT, job.run, delivered=state.delivered)
        results = _unknown(job, settings, f"The watchdog failed, and its clocks have started again: {cause(error)}")

    # Saved before anything goes out, since a verdict that cannot be remembered could never be withdrawn.
    news = publisher.prepare(results, state.delivered)
    try:
        save_state(folder, state)
        folder.mend()
    except OSError as error:
        return publish_without_state(job, settings, error, stdout)

    saved = to_json(state.delivered)
    publisher.publish(results, state.delivered, time.monotonic())
    if lines := [f"{name}: {results[name]}" for name in _LOGGED if name in news and results[name]]:
        folder.log("\n".join(lines))
    if to_json(state.delivered) != saved:
        try:
            save_state(folder, state)
        except OSError:
            pass  # the next tick publishes everything again
    return results


def _judge(
    job: Job, settings: Settings, folder: StateFolder, state: State, problems: list[str], chirp: Chirp | None
) -> Results:
    if job.killed and state.execution.verdict:
        return {}  # the verdict of a job that is being held is its post-mortem
    observer = Observer(job, settings, folder, state)
    judge = Judge(job, settings, state, observer, observer.observe())
    findings = judge.findings(folder)
    probe = read_probe_report(job, settings, folder)
    problems = [*settings.all_problems, *problems, *filter(None, [probe.problem, state.delivered.refusal])]
    return judge.results(findings, problems, probe.values, chirp)


def _unknown(job: Job, settings: Settings, problem: str) -> Results:
    results = assemble(job, "unknown", None, Measurements(), [problem, *settings.all_problems], {})
    if job.node is None:
        return results
    from .parallel import Report

    report = {f"Node{job.node}": Report(str(job.start_date), [], problem, "").encode()}
    return {**report, **results} if job.node == 0 else {**report}


def publish_without_state(job: Job, settings: Settings, error: OSError, stdout: int | None) -> Results:
    """With no memory of what was sent, everything is. An earlier verdict is withdrawn by a delayed update."""
    path = folder_path(job.home)
    mark_outage(path)
    results = _unknown(job, settings, f"The state cannot be saved in {path}: {cause(error)}")
    Publisher(job, stdout).publish(results, Delivered(), time.monotonic())
    return results


def tick_before_start(job: Job, settings: Settings, folder: StateFolder) -> None:
    """Nothing is published and no clock starts, but a log that an earlier run left can be measured."""
    state, _ = load_state(folder, job.run)
    if not (state.execution.pid or state.disk.logs.cursors):
        Observer(job, settings, folder, state).note_logs_before_start()
        save_state(folder, state)
