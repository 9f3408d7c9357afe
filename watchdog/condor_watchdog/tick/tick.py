"""One tick from top to bottom, whoever starts it: lock, state, probes, rules, copy, verdict, results."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from .. import limits
from ..condor.chirp import Chirp
from ..condor.job import Job
from ..condor.policy import is_being_taken_off
from ..linux.containers import find_container
from ..linux.procfs import Proc
from ..probes.base import Unavailable
from ..probes.gpu import GpuProbe
from ..probes.logs.probe import LogSizeProbe
from ..probes.processes.probe import activity_of, sample_of
from ..probes.script import ScriptReport, read_script_report, run_script_if_due
from ..settings.common import REQUIRE, SCRIPT
from ..settings.spec import Options
from ..storage.codec import to_json
from ..storage.folder import StateFolder, Unwritable, folder_path
from ..storage.notes import Note, note_path, write_note
from ..text import error_text
from . import deadline, parallel
from .attributes import RUNNING, Measurements, Results, assemble, describe_unavailable
from .due import note_due, seconds_too_early
from .episodes import EpisodeTracker
from .evaluate import Findings, deciding_rule, evaluate, firing, state_of
from .pace import plan_next_tick
from .probe_runner import ProbeRunner
from .publish import Delivered, Publisher
from .state import FORMAT, Execution, State, Timeline, load_state, mark_outage, save_state
from .warning import warn

TICK_LOCK = "lock"
_LOGGED = ("State", "Reason", "Problem")
Observer = Callable[[ProbeRunner], None]  # is told of each look, once the rules have judged it


def tick(
    job: Job,
    options: Options,
    stdout: int | None = None,
    lock: TickLock | None = None,
    observer: Observer | None = None,
) -> Results:
    """Judges a job and publishes what has changed. Returns all results, or none where it is another's turn."""
    lock = lock or TickLock()
    folder = None
    try:
        folder = StateFolder(job.home)
        if job.pid and options[SCRIPT]:  # before the lock, so that a slow script holds up no other tick
            deadline.renew(limits.PROBE_SECONDS)
            run_script_if_due(job, options, folder)
            deadline.renew()
        return _tick(job, options, folder, stdout, observer) if lock.run(folder) else {}
    except OSError as error:
        path = folder_path(job.home)
        mark_outage(path)
        problem = f"The state cannot be saved in {path}: {error_text(error)}"
        if folder and not isinstance(error, Unwritable):
            folder.log_traceback()
            problem = f"The watchdog failed: {error_text(error)}"
        return publish_unknown(job, problem, *options.all_problems, stdout=stdout) if job.pid else {}
    finally:
        lock.end()
        if folder:
            folder.close()


def _tick(job: Job, options: Options, folder: StateFolder, stdout: int | None, observer: Observer | None) -> Results:
    state, state_problem = load_state(folder, job.run)
    if not job.pid:  # nothing is published and no clock starts, but a log that an earlier run left can be measured
        ProbeRunner(job, options, folder, state).run(LogSizeProbe())
        save_state(folder, state)
        return {}
    if state.is_judged_by_another(job, time.monotonic()) or (job.killed and state.execution.verdict):
        return {}  # the verdict of a job that is being held must outlive it
    if job.may_use_docker and (container := find_container(Proc(), job.scratch)):
        job.pid, job.out_of_sight = container, ""  # JobPid is only the client
    state.follow(job)
    time.sleep(seconds_too_early(state, time.time()))
    runner = ProbeRunner(job, options, folder, state)

    publisher = Publisher(job, stdout)
    script = read_script_report(job, options, folder) if options[SCRIPT] else ScriptReport()
    problems = [*options.all_problems, *filter(None, [state_problem, script.problem, state.delivered.refusal])]
    was_stuck, was_copied = bool(state.execution.verdict), bool(state.execution.copy and state.execution.copy.is_over)
    try:
        while True:
            results = assess(runner, state, problems, script.values, publisher.chirp)
            if observer:
                observer(runner)
            if was_copied or not (was_copied := bool(state.execution.copy and state.execution.copy.is_over)):
                break
            _await_second_look(state.execution.timeline)  # the job may have gone on during the copy
            runner = ProbeRunner(job, options, folder, state)
    except (Exception, deadline.Overdue) as error:  # our own fault, or the deadline: nothing is known
        folder.log_traceback()
        measured = Measurements(record=state.measurements.record)
        state = State(FORMAT, job.run, measurements=measured, delivered=state.delivered)
        problem = f"The watchdog failed, and its clocks have started again: {error_text(error)}"
        results, runner.findings = _unknown(job, measured, problem, *options.all_problems), {}

    if was_stuck and not state.execution.verdict and is_being_taken_off(job, publisher.chirp):
        return {}  # what a job does at its kill signal is no recovery
    _leave_note(job, state.execution, runner)
    _publish(results, publisher, job, folder, state)
    if runner.later:  # last, so that no verdict waits for it or rests on what was seen before it
        deadline.renew(limits.LONGEST_WATCH_SECONDS)
        runner.run(runner.later)
        with suppress(OSError):
            runner.save()
    return results


def _publish(results: Results, publisher: Publisher, job: Job, folder: StateFolder, state: State) -> None:
    # Saved before anything goes out, since a verdict that cannot be remembered could never be withdrawn.
    news = publisher.prepare(results, state.delivered)
    save_state(folder, state)
    folder.remove_spoiled()
    saved = to_json([state.delivered, state.measurements.record])
    if publisher.chirp and job.remote_updates and not job.node:
        warn(job, publisher.chirp, results, state.measurements.record, state.delivered)
    publisher.publish(results, state.delivered, time.monotonic())
    if lines := [f"{name}: {results[name]}" for name in _LOGGED if name in news and results[name]]:
        folder.log("\n".join(lines))
    if to_json([state.delivered, state.measurements.record]) != saved:
        with suppress(OSError):  # the next tick then publishes everything again
            save_state(folder, state)


def _leave_note(job: Job, execution: Execution, runner: ProbeRunner) -> None:
    """Tells the node's check what it needs to know of this job."""
    if starter := job.starter and job.starter.pid:
        gpus, verdict = runner.seen.find(GpuProbe), execution.latest_verdict
        slot = job.slot if gpus and gpus.is_missing_in_sandbox else ""
        note = Note(verdict is not None, verdict.mounts if verdict else [], slot)
        write_note(note_path(starter, Proc().find(starter)), note)


def _await_second_look(timeline: Timeline) -> None:
    """In a very short interval a mere heartbeat would look like work."""
    least = min(limits.SECOND_LOOK_SECONDS, timeline.usual_interval())
    time.sleep(max(0, least - timeline.seconds_until(time.monotonic())))
    deadline.renew()


def publish_unknown(job: Job, *problems: str, stdout: int | None = None) -> Results:
    """Publishes and returns all results as unknown. An earlier verdict is withdrawn by a delayed update."""
    results = _unknown(job, Measurements(), *problems)
    Publisher(job, stdout).publish(results, Delivered(), time.monotonic())
    return results


def _unknown(job: Job, measured: Measurements, *problems: str) -> Results:
    results = {} if job.node else assemble(job, "unknown", None, measured, list(problems), {})
    return results if job.node is None else parallel.own_report(job, [], problems[0], "") | results


def assess(
    runner: ProbeRunner, state: State, problems: list[str], script_values: dict[str, str], chirp: Chirp | None
) -> Results:
    """Moves the state on by one tick, and returns the results. `problems` are those that are known beforehand."""
    job, options, execution, measured = runner.context.job, runner.context.options, state.execution, state.measurements
    seen = runner.observe()
    if job.starter and (sample := sample_of(seen)):
        job.starter.jobs_sockets = set(sample.holdings.sockets)
    episodes = EpisodeTracker(options, execution, measured.record)
    own = findings = evaluate(runner, execution)
    execution.firing = firing(own)
    execution.journal.note(time.strftime("%X", time.localtime(seen.wall_time)), seen, execution.quiet_seconds(options))
    plan_next_tick(runner)

    node_result: Results = {}
    other_nodes: dict[int, parallel.NodeReport] = {}
    if job.node is not None:
        if not job.remote_updates:
            problems, findings = [parallel.NO_REMOTE_UPDATES, *problems], {}
        node_result = _report_as_node(runner, execution, own, findings, problems)
        if job.node > 0:
            return node_result
        other_nodes, heard = parallel.hear_nodes(job, chirp)
        problems, findings = problems + heard, parallel.combine(findings, other_nodes, job.nodes)

    measured.update(options, seen, execution.sign_clock(options))
    rule = deciding_rule(findings, options[REQUIRE], execution.latest_verdict)
    if rule is None:
        execution.verdict = None
    elif execution.verdict is None or execution.verdict.rule != rule:
        from .diagnosing import make_verdict
        from .verdict import reach_verdict

        make = partial(make_verdict, rule, findings, other_nodes, runner)
        execution.verdict = reach_verdict(rule, runner, state, chirp, make)
    episodes.note(seen, own, rule, job.machine)
    note_due(options, seen, own, execution, measured, job.node is not None)
    _note_syscall(runner, rule is not None, measured)

    is_stuck, is_starting = execution.verdict is not None, execution.timeline.is_starting(options)
    word = state_of(findings, options[REQUIRE], is_stuck, seen.paused, is_starting)
    problems = [execution.copy.problem, *problems] if execution.copy and execution.copy.problem else problems
    problems = [*problems, *describe_unavailable(own, runner.context.unavailable, options)]
    return {**node_result, **assemble(job, word, execution.verdict, measured, problems, script_values)}


def _report_as_node(
    runner: ProbeRunner, execution: Execution, own: Findings, told: Findings, problems: list[str]
) -> Results:
    """Returns the attribute by which a node of a parallel job tells node 0 of its findings."""
    context = runner.context
    if execution.firing != runner.seen.firing:
        from .diagnosing import diagnose_node

        execution.node_text, execution.node_cause = diagnose_node(told, runner)
    problem = "; ".join([*problems, *describe_unavailable(own, context.unavailable, context.options)])
    return parallel.own_report(context.job, firing(told), problem, execution.node_text, execution.node_cause)


def _note_syscall(runner: ProbeRunner, is_stuck: bool, measured: Measurements) -> None:
    """The line is read once, when the job falls still or is found stuck, and stands for as long as that lasts."""
    sample, activity = sample_of(runner.seen), activity_of(runner.seen)
    if sample is None:
        measured.syscall = None
    elif is_stuck and measured.syscall:
        return  # it is of the thread that the reason is about
    elif activity.ran if activity else any(thread.state == "R" for thread in sample.threads):
        measured.syscall = RUNNING
    elif measured.syscall in (None, RUNNING) or activity is None:
        from ..diagnosis.waits import WaitLineProbe

        line = runner.run(WaitLineProbe())
        measured.syscall = None if isinstance(line, Unavailable) else line or RUNNING


class TickLock:
    def __init__(self, is_kept: bool = False) -> None:
        """A lock that is kept between ticks leaves no room for another route."""
        self._is_kept = is_kept
        self._lock: int | None = None

    def run(self, folder: StateFolder) -> bool:
        if self._lock is not None and os.fstat(self._lock).st_nlink == 0:  # the job has removed the folder
            self._release()
        if self._lock is None:
            self._lock = folder.lock(TICK_LOCK)
        return self._lock is not None

    def end(self) -> None:
        if not self._is_kept:
            self._release()

    def _release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
        self._lock = None
