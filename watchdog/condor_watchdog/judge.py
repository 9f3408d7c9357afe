"""From what a tick has seen to its results: the rules, a second look, the verdict and its reason."""

from __future__ import annotations

from . import evidence, rules
from .results import RUNNING, assemble
from .rules import loop
from .rules.base import SUSPECTED, UNKNOWN, Finding, Observation
from .settings import FIRE_ALONE, PROCESS_RULES
from .state import save_state
from .text import shorten
from .verdict import Verdict, deciding_rule, firing, state_of, unknowns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .condor.chirp import Chirp
    from .condor.job import Job
    from .folder import StateFolder
    from .observe import Observer
    from .parallel import Report
    from .settings import Settings
    from .state import State


class Judge:
    def __init__(self, job: Job, settings: Settings, state: State, observer: Observer, seen: Observation) -> None:
        self._job = job
        self._settings = settings
        self._state = state
        self._execution = state.execution
        self._observer = observer
        self._seen = seen
        self._was_firing = state.execution.firing
        self._problems: list[str] = []

    def findings(self, folder: StateFolder) -> dict[str, Finding]:
        """This node's own."""
        settings, memory = self._settings, self._execution.rules
        findings = rules.judge(settings, self._seen, memory)
        if self._job.node:  # `file`, `progress` and `done` are node 0's
            findings = {rule: each for rule, each in findings.items() if rule == "error" or rule in PROCESS_RULES}
        suspected = "loop" in findings and findings["loop"].status == SUSPECTED
        fired = firing(findings)
        is_news = any(rule not in self._was_firing for rule in fired) and any(rule in PROCESS_RULES for rule in fired)
        if (suspected or is_news) and self._observer.missed_something(self._seen):
            memory.forget_processes()
            findings.update({rule: Finding() for rule in PROCESS_RULES if rule in findings})
        elif suspected:
            # Saved as if the trace had found nothing, so that a hook killed meanwhile does not trace again at once.
            spin, memory.spin = memory.spin, loop.LoopMemory()
            save_state(folder, self._state)
            memory.spin = spin
            findings["loop"] = loop.conclude(settings, self._observer.trace(list(spin.busy)), spin)
        self._execution.firing = firing(findings)
        return findings

    def results(
        self, findings: dict[str, Finding], problems: list[str], probe_values: dict[str, str], chirp: Chirp | None
    ) -> dict[str, object]:
        job, settings, seen = self._job, self._settings, self._seen
        self._problems = [*problems, *self._unseen(findings)]
        node_result: dict[str, object] = {}
        reports: dict[int, Report] = {}
        if job.node is not None:
            from . import parallel

            if not job.remote_updates:
                self._problems.insert(0, parallel.NO_REMOTE_UPDATES)
                findings = {}
            node_result[f"Node{job.node}"] = self._report(findings).encode()
            if job.node > 0:
                return node_result
            reports, heard = parallel.hear_nodes(job, chirp if job.remote_updates else None)
            self._problems += heard
            findings = parallel.combine(findings, reports, job.nodes)

        self._state.measurements.update(settings, seen)
        verdict = self._decide(findings, reports)
        self._note_syscall()
        starting = self._execution.timeline.is_starting(settings.grace, settings.start_pattern is not None)
        state = state_of(findings, settings.require, bool(verdict), job.suspended or seen.files.paused, starting)
        return {**node_result, **assemble(job, state, verdict, self._state.measurements, self._problems, probe_values)}

    def _unseen(self, findings: dict[str, Finding]) -> list[str]:
        seen = self._seen
        told = [finding.text for finding in findings.values() if finding.status == UNKNOWN]
        others = list(seen.files.problems)
        if seen.logs.unseen:
            others.append(f"WatchdogLogFiles went unseen: {seen.logs.unseen}")
        if seen.processes_unseen:
            others.append(f"The job's processes went unseen: {seen.processes_unseen}")
        return [*unknowns(findings), *(problem for problem in others if not problem.endswith(tuple(told)))]

    def _report(self, findings: dict[str, Finding]) -> Report:
        from .parallel import Report

        fired, execution = firing(findings), self._execution
        if fired != self._was_firing:
            waits = any(rule in PROCESS_RULES for rule in fired) and "loop" not in fired
            if waits and "error" not in fired:
                execution.node_text = self._observer.account(in_full=True).sentence
            else:
                execution.node_text = findings["error" if "error" in fired else fired[-1]].text if fired else ""
        return Report(str(self._job.start_date), fired, "; ".join(self._problems), execution.node_text)

    def _decide(self, findings: dict[str, Finding], reports: dict[int, Report]) -> Verdict | None:
        standing = self._execution.verdict
        rule = deciding_rule(findings, self._settings.require, standing)
        if rule is None:
            self._execution.verdict = None
        elif standing is None or standing.rule != rule:
            self._execution.verdict = self._explain(rule, findings, reports)
        return self._execution.verdict

    def _explain(self, rule: str, findings: dict[str, Finding], reports: dict[int, Report]) -> Verdict:
        account = self._observer.account(in_full=True, thread=findings[rule].thread)
        reason = findings[rule].text
        if self._settings.require == "all" and rule not in FIRE_ALONE:
            others = [each.text for name, each in findings.items() if name != rule and name not in FIRE_ALONE]
            reason = "; ".join(
                [reason, *(text[:1].lower() + text[1:] if text[1:2].islower() else text for text in others)]
            )
        if rule == "file" and self._state.measurements.progress is not None:
            reason += f", and the last progress value was {shorten(self._state.measurements.progress, 80)}"
        # In a busy job the waiting threads are not the ones that matter.
        busy = self._seen.latest_cores() >= self._settings.cpu_below
        sentence = "" if rule in ("error", "loop") or (busy and not findings[rule].thread) else account.sentence
        if reports and rule in PROCESS_RULES:
            from .parallel import describe_waits

            sentence = describe_waits(sentence, reports)
        sample, logs = self._execution.sample, self._state.disk.logs
        lines = [*logs.tail, *logs.unfinished][-self._settings.log_lines :] if self._settings.log_lines else []
        if sample:
            self._state.measurements.syscall = account.line or RUNNING
        self._problems += filter(None, [account.failure])
        tree = evidence.compose(account.tree, len(sample.processes) if sample else 0, lines)
        return Verdict(rule, f"{reason}: {sentence}" if sentence else reason, tree)

    def _note_syscall(self) -> None:
        """The line is read once, when the job falls still or is found stuck, and stands for as long as that lasts."""
        measured, sample, activity = self._state.measurements, self._execution.sample, self._seen.activity
        if sample is None:
            measured.syscall = None
        elif activity.ran if activity else any(thread.state == "R" for thread in sample.threads):
            measured.syscall = (self._execution.verdict and measured.syscall) or RUNNING
        elif measured.syscall in (None, RUNNING) or activity is None:
            account = self._observer.account(in_full=False)
            measured.syscall = account.line or (None if account.failure else RUNNING)
            self._problems += filter(None, [account.failure])
