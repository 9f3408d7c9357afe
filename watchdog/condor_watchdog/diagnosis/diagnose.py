"""A whole diagnosis from top to bottom: collect the waits and stacks, choose the thread, and find the cause."""

from __future__ import annotations

import signal
import time
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeVar

from .. import limits
from ..linux.procfs import TICKS_PER_SECOND, inner_id
from ..probes.activity import latest_cores
from ..probes.base import Probe, Unavailable
from ..probes.liveness import LivenessProbe
from ..probes.logs.probe import LogProbe
from ..probes.processes.probe import ProcessProbe, sample_of
from ..probes.processes.usage import IDLE_CORES
from ..rules import RULES
from ..rules.base import Finding
from ..settings.common import LOG_LINES, POST_MORTEM, REQUIRE
from ..tick import deadline
from ..tick.attributes import RUNNING, Measurements, RunRecord, Verdict
from ..tick.evaluate import Findings, firing
from ..tick.parallel import NodeReport
from ..tick.probe_runner import ProbeRunner
from . import evidence, notes, post_mortem
from .cause import Cause, cause_name, deepest
from .log_tails import CommandLineProbe, LogTailProbe, Tail, ending_of
from .notes import Diagnosis, Note, Role
from .ranking import Ranking
from .reason import format_node, format_place, format_reason
from .snapshot import TRANSFERS, HangSnapshot, Wait, WaitReport
from .stacks import java, roles
from .stacks.model import ProcessStacks
from .stacks.probe import StackProbe, StackReading
from .stacks.thread_dump import dump_threads, find_jvms
from .waits import WaitProbe

T = TypeVar("T")
_EVIDENCE_PROCESSES = 40
_POST_MORTEM_PROCESSES = 300
_SPARED_SECONDS = limits.CHIRP_SECONDS + 1  # of the tick's time, for the verdict itself
_CAUSE_BY_KIND = {
    "mount": Cause.DEAD_MOUNT,
    "stopped": Cause.STOPPED,
    "lock": Cause.LOCK,
    "named pipe": Cause.PIPE,
    "mutex": Cause.THREADS,
    "futex": Cause.THREADS,
    "polling": Cause.POLLING,
}


@dataclass
class Collected:
    """What the probes that only a verdict is worth have found."""

    snapshot: HangSnapshot
    ranking: Ranking
    tails: list[Tail]
    stacks_unavailable: str
    is_denied_by_yama: bool


def make_verdict(
    rule: str,
    findings: Findings,
    other_nodes: dict[int, NodeReport],
    runner: ProbeRunner,
    measured: Measurements,
    is_leaving: bool,
) -> Verdict:
    """Returns a new verdict, with its words and its evidence, and sends its post-mortem."""
    options, found = runner.context.options, collect(runner, findings[rule].threads)
    if is_leaving and (dumps := _ask_jvms(runner, measured.record)):
        found = _with_java(found, dumps, runner)
    diagnosis = diagnose(found, findings[rule], _is_busy(runner, rule, findings[rule]), _timeout(runner, rule))
    nodes = other_nodes if RULES[rule].scope == "all_nodes" else {}
    cause = deepest([diagnosis.cause, *(report.cause for report in nodes.values())])
    node_texts = {node: report.text for node, report in nodes.items()}
    reason = format_reason(rule, findings, options[REQUIRE], diagnosis, found.snapshot, node_texts)

    thread, logs = diagnosis.thread, runner.seen.find(LogProbe)
    waits = (
        [thread, *(each for each in found.ranking.waits if each.tid != thread.tid)] if thread else found.ranking.waits
    )
    lines = logs.last_lines[-options[LOG_LINES] :] if logs and options[LOG_LINES] else []
    entries = list(map(evidence.entry, evidence.draw(found.snapshot, waits, _EVIDENCE_PROCESSES)))
    shown = evidence.format_evidence(entries, len(found.snapshot.processes), lines)
    where = format_place(diagnosis.frame) if diagnosis.frame else ""
    verdict = Verdict(rule, RULES[rule].code, reason, shown, where, cause=cause_name(cause, rule))
    if sample_of(runner.seen):
        measured.syscall = (thread and thread.line) or RUNNING
    if options[POST_MORTEM] or (is_leaving and runner.context.job.has_io_proxy):
        verdict.problem = _write_post_mortem(runner, verdict, found, waits, other_nodes, measured.record)
    if found.is_denied_by_yama:
        scope = runner.context.proc.yama_scope()
        denial = f"The job's stacks were denied: kernel.yama.ptrace_scope is {scope}, and only 0 allows them"
        verdict.problem = "; ".join(filter(None, [denial, verdict.problem]))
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
    on_dead_mount = any(wait.kind == "mount" for wait in report.waits)
    tails = _run(runner, LogTailProbe(on_dead_mount), []) if _seconds_left() > limits.SILENCE_SECONDS else []
    stacks = _run(runner, StackProbe(by_process, min(limits.STACK_SECONDS, _seconds_left())), StackReading())
    snapshot, scope = HangSnapshot(processes, report, stacks.processes), runner.context.proc.yama_scope()
    denial = f"the kernel denies them, since kernel.yama.ptrace_scope is {scope}" if scope and report.is_denied else ""
    return Collected(snapshot, Ranking(snapshot), tails, denial or stacks.unavailable, bool(denial))


def _ask_jvms(runner: ProbeRunner, record: RunRecord) -> dict[int, str]:
    """Returns their thread dumps. A second one in an episode could keep the job from ever looking still."""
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


def diagnose(found: Collected, finding: Finding, is_busy: bool, timeout: float) -> Diagnosis:
    """Returns the thread that a hang is about, what else is known of it, and its cause."""
    snapshot, ranking = found.snapshot, found.ranking
    thread, role = _choose_thread(snapshot, ranking, finding, is_busy)
    is_told = thread is not None and (role is not Role.NAMED_BY_RULE or thread.tid in finding.threads)
    frame = snapshot.place_of(thread) if thread and is_told else None
    ranks = notes.find_ranks(snapshot, ranking, thread, finding.ranks) if thread and is_told else None
    candidates: list[Note | None] = [ranks, *_notes_on_the_job(found)]
    causes = [finding.cause]
    if ranks and thread and not snapshot.own_frame(thread):
        frame = None  # the line of `mpirun` says nothing of a rank
    if role is Role.NAMED_BY_RULE and not (ranks and ranks.shows(frame)):
        candidates = []
    elif thread and role is Role.WAITING:
        elsewhere = None if ranks or is_busy else notes.find_other_places(snapshot, ranking, thread)
        candidates = [*_notes_on_a_wait(snapshot, ranking, thread, timeout), *candidates, elsewhere]
        causes.append(_cause_of_wait(snapshot, thread))
    kept = [note for note in candidates if note is not None]
    return Diagnosis(deepest([*causes, *map(notes.cause_of_note, kept)]), thread, role, frame, kept)


def _choose_thread(
    snapshot: HangSnapshot, ranking: Ranking, finding: Finding, is_busy: bool
) -> tuple[Wait | None, Role]:
    def outside_own_code(wait: Wait) -> bool:
        return not snapshot.own_frame(wait)

    if finding.explains_itself:
        tids = finding.threads[:1] if finding.call else finding.threads
        wait = min((snapshot.waits[tid] for tid in tids if tid in snapshot.waits), key=outside_own_code, default=None)
        wait = replace(wait, line=finding.call or wait.line) if wait else next(iter(ranking.waits), None)
        return wait, Role.NAMED_BY_RULE
    running = [wait for wait in ranking.waits if wait.kind == "running"]
    if named := [wait for wait in ranking.waits if wait.tid in finding.threads]:
        best_first = sorted(named, key=lambda wait: (wait.kind != "running", outside_own_code(wait)))
    elif is_busy:  # beside a busy thread, those that merely wait do not matter, but one that cannot go on does
        held_up = [it for it in ranking.waits if it.kind == "stopped" or (it.kind == "mount" and not it.woken)]
        best_first = held_up + sorted(running, key=outside_own_code)
    else:
        best_first = running + ranking.waits if snapshot.report.throttled_to else ranking.waits
    wait = next(iter(best_first), None)
    return wait, Role.BUSY if wait and wait.kind == "running" and (is_busy or finding.threads) else Role.WAITING


def _cause_of_wait(snapshot: HangSnapshot, wait: Wait) -> Cause | None:
    if wait.kind in ("peer", "socket"):
        return Cause.THREADS if wait.holders else Cause.SILENT_PEER
    if wait.kind in TRANSFERS:
        return Cause.INPUT if wait.reads_terminal() or wait.reads_path() or wait.kind == "filter" else Cause.PIPE
    if wait.kind == "running" and snapshot.report.throttled_to:
        return Cause.THROTTLED
    if wait.kind == "running":
        return Cause.POLLING if wait.woken else None
    if roles.sleeps_in_java(snapshot.stack(wait)):
        return Cause.POLLING
    return _CAUSE_BY_KIND.get(wait.kind, Cause.THREADS if roles.is_on_monitor(snapshot.stack(wait)) else None)


def _notes_on_a_wait(snapshot: HangSnapshot, ranking: Ranking, wait: Wait, timeout: float) -> list[Note | None]:
    circle = ranking.circle(wait)
    return [
        notes.find_parked_thread(snapshot, wait),
        notes.find_peer_status(wait, timeout),
        next((each for each in snapshot.report.obstacles if each.pid == wait.pid), None),
        notes.Deadlock(circle) if circle else None,
        notes.find_java_hang(snapshot, wait),
        notes.find_prompt(snapshot, wait),
        notes.find_caller(snapshot, wait),
    ]


def _notes_on_the_job(found: Collected) -> list[Note | None]:
    report = found.snapshot.report
    first = min((each.started for each in found.snapshot.processes.values()), default=0)
    started = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + first / TICKS_PER_SECOND
    fresh = [tail for tail in reversed(found.tails) if tail.mtime >= started - 1]  # the others are an earlier run's
    return [
        notes.DeadChildren(report.deaths) if report.deaths else None,
        notes.MemoryKills(report.memory_kills) if report.memory_kills else None,
        next((notes.LogEnding(ending, tail.path) for tail in fresh if (ending := ending_of(tail.lines))), None),
    ]


def _is_busy(runner: ProbeRunner, rule: str, finding: Finding) -> bool:
    """Returns whether the job computes. A rule about all processes, or about the busy threads, has ruled that out."""
    is_about_work = ProcessProbe in RULES[rule].needs or bool(finding.threads)
    return not is_about_work and latest_cores(runner.seen) >= IDLE_CORES


def _timeout(runner: ProbeRunner, rule: str) -> float:
    return RULES[rule].timeout(runner.context.options)


def _write_post_mortem(
    runner: ProbeRunner,
    verdict: Verdict,
    found: Collected,
    waits: list[Wait],
    other_nodes: dict[int, NodeReport],
    record: RunRecord,
) -> str:
    """Returns the problem, if there is one. No failure here may cost the verdict."""
    try:
        tree = evidence.draw(found.snapshot, waits, _POST_MORTEM_PROCESSES)
        in_time = _seconds_left() > limits.SILENCE_SECONDS
        commands = _run(runner, CommandLineProbe([entry.pid for entry in tree]), {}) if in_time else {}
        nodes = {node: report.text for node, report in other_nodes.items()}
        data = post_mortem.PostMortemData(
            found.snapshot, waits, tree, commands, found.tails, found.stacks_unavailable, nodes
        )
        context = runner.context
        text = post_mortem.save(context.job, context.folder, verdict, data)
        failure = post_mortem.send(context.job, text, record) if context.options[POST_MORTEM] else ""
    except Exception as error:
        failure = runner.note_failure(error)
    return failure and f"The post-mortem was not sent: {failure}"


def _run(runner: ProbeRunner, probe: Probe[T, Any], otherwise: T) -> T:
    reading = runner.run(probe)
    return otherwise if isinstance(reading, Unavailable) else reading


def _seconds_left() -> float:
    """Returns the time until the tick's deadline, if it has one."""
    return (signal.getitimer(signal.ITIMER_REAL)[0] or limits.TICK_SECONDS) - _SPARED_SECONDS
