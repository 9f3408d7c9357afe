"""One tick from top to bottom, whoever starts it: lock, state, probes, rules, verdict, results, ending."""

from __future__ import annotations

import os
import time
from contextlib import closing, suppress

from .. import limits
from ..condor.chirp import Chirp, ChirpError
from ..condor.job import Job
from ..linux.containers import find_container
from ..linux.procfs import Proc
from ..probes.base import Unavailable
from ..probes.liveness import LivenessProbe
from ..probes.logs.probe import LogSizeProbe
from ..probes.processes.probe import activity_of, sample_of
from ..probes.script import read_script_report, run_script_if_due
from ..settings.common import REQUIRE, SCRIPT
from ..settings.spec import Options
from ..storage.codec import to_json
from ..storage.folder import StateFolder, folder_path
from ..text import error_text
from . import deadline, parallel
from .action import HOLDING, present_action, warn
from .attributes import RUNNING, Measurements, Results, assemble, describe_unavailable
from .due import note_due
from .episodes import EpisodeTracker
from .evaluate import Findings, deciding_rule, evaluate, firing, state_of
from .node_note import leave_note
from .probe_runner import ProbeRunner
from .publish import Delivered, Publisher
from .state import FORMAT, Execution, State, load_state, mark_outage, save_state

TICK_LOCK = "lock"
_LOGGED = ("State", "Reason", "Problem")


def tick(job: Job, options: Options, stdout: int | None = None, lock: TickLock | None = None) -> Results:
    """Judges a job and publishes what has changed. Returns all results, or none where it is another's turn."""
    lock = lock or TickLock()
    try:
        with closing(StateFolder(job.home)) as folder:
            if job.pid and options[SCRIPT]:  # before the lock, so that a slow script holds up no other tick
                deadline.renew(limits.PROBE_SECONDS)
                run_script_if_due(job, options, folder)
                deadline.renew()
            return _tick(job, options, folder, stdout) if lock.run(folder) else {}
    except OSError as error:
        path = folder_path(job.home)
        mark_outage(path)
        problem = f"The state cannot be saved in {path}: {error_text(error)}"
        return publish_unknown(job, problem, *options.all_problems, stdout=stdout) if job.pid else {}
    finally:
        lock.end()


def _tick(job: Job, options: Options, folder: StateFolder, stdout: int | None) -> Results:
    state, state_problem = load_state(folder, job.run)
    if not job.pid:  # nothing is published and no clock starts, but a log that an earlier run left can be measured
        ProbeRunner(job, options, folder, state).run(LogSizeProbe())
        save_state(folder, state)
        return {}
    if state.is_judged_by_another(job, time.monotonic()) or (job.killed and state.execution.verdict):
        return {}  # the verdict of a job that is being held must outlive it
    if job.may_use_docker and (container := find_container(Proc(), job.scratch)):
        job.pid, job.out_of_sight = container, ""  # JobPid is only the client
    if state.execution.is_ending and state.execution.pid != job.pid:
        return {}  # its container has ended
    state.follow(job)
    runner = ProbeRunner(job, options, folder, state)
    if state.execution.is_ending and _goes_on_ending(runner, state):
        return {}

    publisher = Publisher(job, stdout)
    script_values, script_problem = _script_says(job, options, folder)
    problems = [*options.all_problems, *filter(None, [state_problem, script_problem, state.delivered.refusal])]
    is_ending = False
    try:
        results = assess(runner, state, problems, script_values, publisher.chirp)
        is_ending = bool(state.execution.verdict) and _prepare_hold(runner, state, results, publisher.chirp)
    except (Exception, deadline.Overdue) as error:  # our own fault, or the deadline: nothing is known
        folder.log_traceback()
        measured, execution = Measurements(record=state.measurements.record), state.execution
        kept = Execution(execution.pid, is_ending=True) if execution.is_ending else Execution()
        state = State(FORMAT, job.run, execution=kept, measurements=measured, delivered=state.delivered)
        problem = f"The watchdog failed, and its clocks have started again: {error_text(error)}"
        results, runner.findings = _unknown(job, measured, problem, *options.all_problems), {}

    leave_note(job, state.execution.verdict, runner.seen)
    _publish(results, publisher, job, folder, state)
    if is_ending:
        from ..ending.steps import finish

        finish(runner, state)
    elif runner.later:  # last, so that no verdict waits for it or rests on what was seen before it
        deadline.renew(limits.WATCH_SECONDS)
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


def _prepare_hold(runner: ProbeRunner, state: State, results: Results, chirp: Chirp | None) -> bool:
    """Returns whether the job is being ended. Before a plain hold, a stderr that survives gets the post-mortem."""
    job, execution = runner.context.job, state.execution
    if job.is_killed_when_stuck:
        _add_java_stacks(runner, state, results)
    if chirp is None or job.route == "run" or not job.may_be_held:
        return False
    from ..ending import stderr, steps

    if steps.begin(runner, state, results):
        _add_java_stacks(runner, state, results)
        return True
    with suppress(ChirpError):
        if not (job.transfers_files or execution.has_post_mortem) and present_action(job, chirp) in HOLDING:
            stderr.append_post_mortem(runner.context, None)
            execution.has_post_mortem = True
            runner.pass_over_own_output()
    return False


def _add_java_stacks(runner: ProbeRunner, state: State, results: Results) -> None:
    """Makes the verdict anew if a JVM tells its threads' lines, which it may be asked only when the job is ended."""
    from ..diagnosis.diagnose import make_verdict
    from ..ending.thread_dump import dump_threads

    verdict, first, measured = state.execution.verdict, runner.seen[LivenessProbe].first, state.measurements
    deadline.renew()
    if verdict and first and (dumps := dump_threads(runner.context, first)):
        verdict = state.execution.verdict = make_verdict(verdict.rule, runner.findings, {}, runner, measured, dumps)
        measured.record.hangs[-1:] = [
            each._replace(cause=verdict.cause, where=verdict.where) for each in measured.record.hangs[-1:]
        ]
        anew = assemble(runner.context.job, "stuck", verdict, measured, [], {})
        results.update({name: anew[name] for name in ("Reason", "Cause", "Where", "Evidence", "Syscall", "Hangs")})


def _goes_on_ending(runner: ProbeRunner, state: State) -> bool:
    """Finishes an ending that was interrupted. Returns False if it never began, so that the job is judged as usual."""
    from ..ending import steps

    job = runner.context.job
    was_begun = None if job.exited or job.suspended else steps.was_begun(job)
    if was_begun:
        runner.observe()
        steps.finish(runner, state)
    state.execution.is_ending = was_begun is not False
    return state.execution.is_ending


def _script_says(job: Job, options: Options, folder: StateFolder) -> tuple[dict[str, str], str]:
    if not options[SCRIPT]:
        return {}, ""
    report = read_script_report(job, options, folder)
    return report.values, report.problem


def publish_unknown(job: Job, *problems: str, stdout: int | None = None) -> Results:
    """Publishes and returns all results as unknown. An earlier verdict is withdrawn by a delayed update."""
    results = _unknown(job, Measurements(), *problems)
    Publisher(job, stdout).publish(results, Delivered(), time.monotonic())
    return results


def _unknown(job: Job, measured: Measurements, *problems: str) -> Results:
    results = {} if job.node else assemble(job, "unknown", None, measured, list(problems), {})
    if job.node is None:
        return results
    return parallel.own_report(job, [], problems[0], "") | results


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

    measured.update(options, seen)
    rule = deciding_rule(findings, options[REQUIRE], execution.verdict)
    if rule is None:
        execution.verdict, execution.has_post_mortem = None, False
    elif execution.verdict is None or execution.verdict.rule != rule:
        from ..diagnosis.diagnose import make_verdict

        execution.verdict = make_verdict(rule, findings, other_nodes, runner, measured)
    episodes.note(seen, own, rule, job.machine)
    note_due(options, seen, own, execution, measured, job.node is not None)
    _note_syscall(runner, rule is not None, measured)

    word = state_of(findings, options[REQUIRE], rule is not None, seen.paused, execution.timeline.is_starting(options))
    problems = [*problems, *describe_unavailable(own, runner.context.unavailable, options)]
    return {**node_result, **assemble(job, word, execution.verdict, measured, problems, script_values)}


def _report_as_node(
    runner: ProbeRunner, execution: Execution, own: Findings, told: Findings, problems: list[str]
) -> Results:
    """Returns the attribute by which a node of a parallel job tells node 0 of its findings."""
    context = runner.context
    if execution.firing != runner.seen.firing:
        from ..diagnosis.diagnose import diagnose_node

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
