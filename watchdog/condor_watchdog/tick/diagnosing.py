"""A whole diagnosis from top to bottom: collect the waits and stacks, find the cause, and write the post-mortem."""

from __future__ import annotations

import signal
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar

from .. import limits
from ..cause import cause_name, deepest
from ..condor.chirp import Chirp, ChirpError, Refused, ShadowAway
from ..condor.job import Job
from ..diagnosis import evidence, post_mortem
from ..diagnosis.diagnose import Collected, diagnose
from ..diagnosis.log_tails import CommandLineProbe, LogTailProbe
from ..diagnosis.ranking import Ranking
from ..diagnosis.reason import format_node, format_place, format_reason
from ..diagnosis.signs import describe_clock
from ..diagnosis.snapshot import HangSnapshot, Obstacle, Wait, WaitKind, WaitReport
from ..diagnosis.verdict import Verdict
from ..diagnosis.waits import TriedLockProbe, WaitProbe
from ..linux.procfs import inner_id
from ..probes.base import Probe, Unavailable
from ..probes.liveness import LivenessProbe
from ..probes.logs.probe import LogProbe
from ..probes.processes.probe import ProcessProbe, activity_of, sample_of
from ..probes.stacks import java, roles
from ..probes.stacks.model import ProcessStacks
from ..probes.stacks.probe import StackProbe, StackReading
from ..probes.stacks.thread_dump import dump_threads, find_jvms
from ..rules import RULES
from ..rules.base import Finding
from ..settings.common import LOG_LINES, POST_MORTEM, REQUIRE
from ..text import clean
from ..thresholds import IDLE_CORES
from . import deadline
from .attributes import RUNNING, RunRecord
from .evaluate import Findings, firing
from .parallel import NodeReport
from .probe_runner import ProbeRunner

T = TypeVar("T")
_EVIDENCE_PROCESSES = 40
_POST_MORTEM_PROCESSES = 300
_SPARED_SECONDS = limits.CHIRP_SECONDS + 1  # of the tick's time, for the verdict itself


def make_verdict(
    rule: str,
    findings: Findings,
    other_nodes: dict[int, NodeReport],
    runner: ProbeRunner,
    is_leaving: bool,
) -> Verdict:
    """Returns a new verdict, with its words and its evidence, and sends its post-mortem."""
    options, measured = runner.context.options, runner.state.measurements
    found = collect(runner, findings[rule].threads)
    if is_leaving and (dumps := _ask_jvms(runner, measured.record)):
        found = _with_java(found, dumps, runner)
    diagnosis = diagnose(found, findings[rule], _is_busy(runner, rule, findings[rule]), _timeout(runner, rule))
    nodes = other_nodes if RULES[rule].scope == "all_nodes" else {}
    cause = deepest([diagnosis.cause, *(report.cause for report in nodes.values())])
    node_texts = {node: report.text for node, report in nodes.items()}
    reason = format_reason(rule, findings, options[REQUIRE], diagnosis, found.snapshot, node_texts)

    thread, logs = diagnosis.thread, runner.seen.find(LogProbe)
    waits = [thread] if thread else []
    waits += [each for each in found.ranking.waits if not thread or each.tid != thread.tid]
    lines = logs.last_lines[-options[LOG_LINES] :] if logs and options[LOG_LINES] else []
    entries = list(map(evidence.entry, evidence.draw(found.snapshot, waits, _EVIDENCE_PROCESSES)))
    shown = evidence.format_evidence(entries, len(found.snapshot.processes), lines)
    where = format_place(diagnosis.frame) if diagnosis.frame else ""
    verdict = Verdict(rule, RULES[rule].code, reason, shown, where, cause=cause_name(cause, rule))
    verdict.waits_for = clean(diagnosis.waits_for())
    if sample_of(runner.seen):
        measured.syscall = (thread and thread.line) or RUNNING
    if options[POST_MORTEM] or (is_leaving and runner.context.job.has_io_proxy):
        verdict.problem = _write_post_mortem(runner, verdict, found, waits, other_nodes)
    if found.is_denied_by_yama:
        scope = runner.context.proc.yama_scope()
        denial = f"The job's stacks were denied: kernel.yama.ptrace_scope is {scope}, and only 0 allows them"
        verdict.problem = "; ".join(filter(None, [denial, verdict.problem]))
    elif found.are_stacks_late and not where:
        late = "The job's stacks were not read in time, so its place is not known"
        verdict.problem = "; ".join(filter(None, [late, verdict.problem]))
    verdict.mounts = sorted({wait.mount_device for wait in waits if wait.mount_device})[: limits.DEAD_MOUNTS]
    return verdict


def diagnose_node(findings: Findings, runner: ProbeRunner) -> tuple[str, str]:
    """Returns the text and the cause that a node tells node 0, beside the names of its firing rules."""
    fired = firing(findings)
    rule = next((name for name in fired if findings[name].explains_itself), None)
    rule = rule or next((name for name in fired if RULES[name].scope == "all_nodes"), None)
    finding = findings[rule or fired[-1]] if fired else Finding()
    if rule is None or (finding.explains_itself and not finding.threads):
        return finding.text + finding.detail, ""
    found = collect(runner, finding.threads)
    diagnosis = diagnose(found, finding, _is_busy(runner, rule, finding), _timeout(runner, rule))
    return format_node(finding, diagnosis, found.snapshot), diagnosis.cause.value if diagnosis.cause else ""


@lru_cache(maxsize=1)  # node 0 of a parallel job asks twice in one tick
def collect(runner: ProbeRunner, threads: tuple[int, ...]) -> Collected:
    """Runs the probes for the waits, the logs' ends and the stacks. `threads` are read first."""
    sample = sample_of(runner.seen)
    processes, report = sample.processes if sample else [], _run(runner, WaitProbe(threads), WaitReport())
    by_process: dict[int, list[int]] = {}
    for wait in sorted(Ranking(HangSnapshot(processes, report)).waits, key=lambda wait: wait.tid not in threads):
        by_process.setdefault(wait.pid, []).append(wait.tid)
    on_dead_mount = any(wait.kind is WaitKind.MOUNT for wait in report.waits)
    tails = _run(runner, LogTailProbe(on_dead_mount), []) if _seconds_left() > limits.SILENCE_SECONDS else []
    stacks = _run(runner, StackProbe(by_process, min(limits.STACK_SECONDS, _seconds_left())), StackReading())
    snapshot, scope = HangSnapshot(processes, report, stacks.processes), runner.context.proc.yama_scope()
    denial = f"the kernel denies them, since kernel.yama.ptrace_scope is {scope}" if scope and report.is_denied else ""
    hindered = {obstacle.pid for obstacle in report.obstacles}
    tries = (wait for wait in report.waits if wait.is_napping() and roles.tries_a_lock(snapshot.stack(wait)))
    if pid := next((wait.pid for wait in tries if wait.pid not in hindered), 0):
        unseen, in_time = Obstacle(pid, "tried", "", 0), _seconds_left() > limits.SILENCE_SECONDS
        report.obstacles.append(_run(runner, TriedLockProbe(pid), unseen) if in_time else unseen)
    return Collected(snapshot, Ranking(snapshot), tails, denial or stacks.unavailable, bool(denial), stacks.is_late)


def _ask_jvms(runner: ProbeRunner, record: RunRecord) -> dict[int, str]:
    """Returns each JVM's thread dump. A second one in an episode could keep the job from ever looking still."""
    context, episode = runner.context, record.episodes + (not record.open_rules)
    first = context.seen[LivenessProbe].first if context.options.site.allow_stacks else None
    if not first or record.dumped_episode == episode or not (jvms := find_jvms(context.proc, first)):
        return {}
    record.dumped_episode = episode
    deadline.renew()
    dumps = dump_threads(context, jvms)
    runner.take_new_baselines()
    return dumps


def _with_java(found: Collected, dumps: dict[int, str], runner: ProbeRunner) -> Collected:
    stacks, report = dict(found.snapshot.stacks), found.snapshot.report
    for pid, dump in dumps.items():
        tids = {inner_id(runner.context.proc, pid, wait.tid): wait.tid for wait in report.waits if wait.pid == pid}
        stacks[pid] = java.with_dump(stacks.get(pid) or ProcessStacks(pid, runtime="jvm"), dump, tids)
    snapshot = HangSnapshot(list(found.snapshot.processes.values()), report, stacks.values())
    return replace(found, snapshot=snapshot, ranking=Ranking(snapshot))


def _is_busy(runner: ProbeRunner, rule: str, finding: Finding) -> bool:
    """Returns whether the job computes. A rule about all processes, or about the busy threads, has ruled that out."""
    activity, is_about_work = activity_of(runner.seen), ProcessProbe in RULES[rule].needs or finding.threads
    return not is_about_work and activity is not None and activity.cores(runner.seen.interval.seconds) >= IDLE_CORES


def _timeout(runner: ProbeRunner, rule: str) -> float:
    return RULES[rule].timeout(runner.context.options)


def _write_post_mortem(
    runner: ProbeRunner, verdict: Verdict, found: Collected, waits: list[Wait], other_nodes: dict[int, NodeReport]
) -> str:
    """Returns the problem, if there is one. No failure here may cost the verdict."""
    try:
        tree = evidence.draw(found.snapshot, waits, _POST_MORTEM_PROCESSES)
        in_time = _seconds_left() > limits.SILENCE_SECONDS
        commands = _run(runner, CommandLineProbe([entry.pid for entry in tree]), {}) if in_time else {}
        nodes = {node: report.text for node, report in other_nodes.items()}
        context, record = runner.context, runner.state.measurements.record
        signs = describe_clock(clock) if (clock := runner.state.execution.sign_clock(context.options)) else []
        data = post_mortem.PostMortemData(
            found.snapshot, waits, tree, commands, found.tails, found.stacks_unavailable, nodes, signs
        )
        text = post_mortem.save(context.job, context.folder, verdict, data)
        failure = _send_post_mortem(context.job, text, record) if context.options[POST_MORTEM] else ""
    except Exception as error:
        failure = runner.note_failure(error)
    return failure and f"The post-mortem was not sent: {failure}"


def _send_post_mortem(job: Job, data: bytes, record: RunRecord) -> str:
    """Sends the file home on a connection of its own. Returns why that failed, if it did."""
    if not job.chirp_config or record.is_home_blocked:
        return post_mortem.HOME_IS_BLOCKED if job.chirp_config else ""
    name = post_mortem.file_name(*job.id)
    deadline.renew(limits.FILE_CALL_SECONDS)
    try:
        with closing(Chirp(job.chirp_config, starter=job.starter, each=limits.FILE_CALL_SECONDS)) as chirp:
            chirp.remove(name + ".tmp")  # `putfile` would follow a link, and keep the mode of a file
            chirp.put_file(name, data, name + ".tmp")
    except Refused as refusal:
        return str(refusal)
    except ChirpError as error:
        record.is_home_blocked = not isinstance(error, ShadowAway)
        return error.why
    return ""


def _run(runner: ProbeRunner, probe: Probe[T, Any], otherwise: T) -> T:
    reading = runner.run(probe)
    return otherwise if isinstance(reading, Unavailable) else reading


def _seconds_left() -> float:
    """Returns the time until the tick's deadline, if it has one."""
    return (signal.getitimer(signal.ITIMER_REAL)[0] or limits.TICK_SECONDS) - _SPARED_SECONDS
