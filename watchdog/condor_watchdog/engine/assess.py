"""From a look at the job to its results: probes -> rules -> the other nodes -> verdict -> attributes."""

from __future__ import annotations

from ..condor.chirp import Chirp
from ..probes.base import Unseen
from ..probes.processes.probe import activity_of, sample_of
from ..report.measurements import RUNNING, Measurements
from ..report.problems import blind_spots
from ..report.results import Results, assemble
from ..settings.common import REQUIRE
from .history import History
from .judging import judge
from .sight import Sight
from .state import State
from .verdict import deciding_rule, firing, state_of


def assess(
    sight: Sight, state: State, problems: list[str], script_values: dict[str, str], chirp: Chirp | None
) -> Results:
    """Moves the state on by one tick. `problems` are those that are known before the look."""
    job, options, execution, measured = sight.scene.job, sight.scene.options, state.execution, state.measurements
    seen = sight.observe()
    if job.starter and (sample := sample_of(seen)):
        job.starter.jobs_sockets = set(sample.holdings.sockets)
    history = History(options, execution, measured.record)
    own = findings = judge(sight, execution)
    was_firing, execution.firing = execution.firing, firing(own)

    node_result: Results = {}
    other_nodes: dict[int, str] = {}
    if job.node is not None:
        from . import parallel

        if not job.remote_updates:
            problems, findings = [parallel.NO_REMOTE_UPDATES, *problems], {}
        if execution.firing != was_firing:
            from .explain import node_text

            execution.node_text = node_text(findings, sight)
        told = [*problems, *blind_spots(own, sight.scene.gaps, options)]
        node_result = parallel.own_report(job, firing(findings), "; ".join(told), execution.node_text)
        if job.node > 0:
            return node_result
        reports, heard = parallel.hear_nodes(job, chirp)
        problems, findings = problems + heard, parallel.combine(findings, reports, job.nodes)
        other_nodes = {node: report.text for node, report in reports.items()}

    measured.update(options, seen)
    rule = deciding_rule(findings, options[REQUIRE], execution.verdict)
    if rule is None:
        execution.verdict = None
    elif execution.verdict is None or execution.verdict.rule != rule:
        from .explain import explain

        execution.verdict = explain(rule, findings, other_nodes, sight, measured)
    history.note(seen, own, rule)
    _note_syscall(sight, rule is not None, measured)

    word = state_of(findings, options[REQUIRE], rule is not None, seen.paused, execution.timeline.is_starting(options))
    problems = [*problems, *blind_spots(own, sight.scene.gaps, options)]
    return {**node_result, **assemble(job, word, execution.verdict, measured, problems, script_values)}


def _note_syscall(sight: Sight, is_stuck: bool, measured: Measurements) -> None:
    """The line is read once, when the job falls still or is found stuck, and stands for as long as that lasts."""
    sample, activity = sample_of(sight.seen), activity_of(sight.seen)
    if sample is None:
        measured.syscall = None
    elif is_stuck and measured.syscall:
        return  # it is of the thread that the reason is about
    elif activity.ran if activity else any(thread.state == "R" for thread in sample.threads):
        measured.syscall = RUNNING
    elif measured.syscall in (None, RUNNING) or activity is None:
        from ..probes.waits.account import WaitLine

        line = sight.take(WaitLine())
        measured.syscall = None if isinstance(line, Unseen) else line or RUNNING
