"""One tick, whoever starts it: the user's script -> lock -> state -> assessment -> state -> what has changed."""

from __future__ import annotations

import time
from contextlib import closing

from .. import limits
from ..condor.job import Job
from ..probes.logs.probe import LogSizes
from ..report.measurements import Measurements
from ..report.publish import Delivered, Publisher
from ..report.results import Results, assemble
from ..settings.common import SCRIPT
from ..settings.setting import Options
from ..storage.codec import to_json
from ..storage.folder import StateFolder, folder_path
from ..text import cause
from . import deadline
from .assess import assess
from .sight import Sight
from .state import FORMAT, State, load_state, mark_outage, save_state
from .turn import Turn

_LOGGED = ("State", "Reason", "Problem")


def tick(job: Job, options: Options, stdout: int | None = None, turn: Turn | None = None) -> Results:
    """Judges a job and publishes what has changed. Returns all results, or none where it is another's turn."""
    turn = turn or Turn()
    try:
        with closing(StateFolder(job.home)) as folder:
            if job.pid and options[SCRIPT]:  # before the lock, so that a slow script holds up no other tick
                from ..probes.user.script import run_script_if_due

                deadline.renew(limits.PROBE_SECONDS)
                run_script_if_due(job, options, folder)
                deadline.renew()
            return _tick(job, options, folder, stdout) if turn.take(folder) else {}
    except OSError as error:
        path = folder_path(job.home)
        mark_outage(path)
        problem = f"The state cannot be saved in {path}: {cause(error)}"
        return publish_unknown(job, problem, *options.all_problems, stdout=stdout) if job.pid else {}
    finally:
        turn.end()


def _tick(job: Job, options: Options, folder: StateFolder, stdout: int | None) -> Results:
    state, state_problem = load_state(folder, job.run)
    if not job.pid:  # nothing is published and no clock starts, but a log that an earlier run left can be measured
        Sight(job, options, folder, state).take(LogSizes())
        save_state(folder, state)
        return {}
    if state.is_judged_by_another(job, time.monotonic()) or (job.killed and state.execution.verdict):
        return {}  # the verdict of a job that is being held must outlive it
    state.follow(job)
    publisher = Publisher(job, stdout)
    script_values, script_problem = _script_says(job, options, folder)
    problems = [*options.all_problems, *filter(None, [state_problem, script_problem, state.delivered.refusal])]
    try:
        results = assess(Sight(job, options, folder, state), state, problems, script_values, publisher.chirp)
    except (Exception, deadline.Overdue) as error:  # the engine's own fault, or the deadline: nothing is known
        import traceback

        folder.log(traceback.format_exc())
        measured = Measurements(record=state.measurements.record)
        state = State(FORMAT, job.run, measurements=measured, delivered=state.delivered)
        problem = f"The watchdog failed, and its clocks have started again: {cause(error)}"
        results = _unknown(job, measured, problem, *options.all_problems)

    # Saved before anything goes out, since a verdict that cannot be remembered could never be withdrawn.
    news = publisher.prepare(results, state.delivered)
    save_state(folder, state)
    folder.mend()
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


def _script_says(job: Job, options: Options, folder: StateFolder) -> tuple[dict[str, str], str]:
    if not options[SCRIPT]:
        return {}, ""
    from ..probes.user.script import read_script_report

    report = read_script_report(job, options, folder)
    return report.values, report.problem


def publish_unknown(job: Job, *problems: str, stdout: int | None = None) -> Results:
    """With no memory of what was sent, everything is. An earlier verdict is withdrawn by a delayed update."""
    results = _unknown(job, Measurements(), *problems)
    Publisher(job, stdout).publish(results, Delivered(), time.monotonic())
    return results


def _unknown(job: Job, measured: Measurements, *problems: str) -> Results:
    results = {} if job.node else assemble(job, "unknown", None, measured, list(problems), {})
    if job.node is None:
        return results
    from .parallel import own_report

    return own_report(job, [], problems[0], "") | results
