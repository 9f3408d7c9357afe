"""Has each of the job's rules judge, and combines their findings into the job's state."""

from __future__ import annotations

from typing import Any

from ..diagnosis.verdict import Verdict
from ..probes.base import Unavailable
from ..probes.processes.probe import FullScanProbe, ProcessProbe
from ..rules import RULES, TIMEOUT_RULES
from ..rules.base import FIRING, REFUTED, UNKNOWN, Finding, ProbeRequest, Rule
from .probe_runner import ProbeRunner
from .state import Execution

Findings = dict[str, Finding]  # by rule, in the order that breaks ties


def evaluate(runner: ProbeRunner, execution: Execution) -> Findings:
    """Returns this node's own findings, by rule."""
    context, memories = runner.context, execution.rules
    rules = [RULES[name] for name in context.options.rules if not (context.job.node and RULES[name].scope == "node_0")]
    findings = {rule.name: _evaluate_alone(rule, runner, memories) for rule in rules}
    if runner.seen.find(FullScanProbe):  # no rule has seen what those processes did
        for rule in (each for each in rules if ProcessProbe in each.needs):
            memories.pop(rule.name, None)
            findings[rule.name] = Finding()
    runner.findings = findings
    return findings


def _evaluate_alone(rule: Rule[Any], runner: ProbeRunner, memories: dict[str, Any]) -> Finding:
    """Returns one rule's finding. A rule that fails loses its own state, and costs no other anything."""
    if why := next(filter(None, map(runner.seen.unavailable, rule.needs)), ""):
        if rule.scope == "all_nodes":  # or the quiet moments of a job whose work is unseen would add up
            memories.pop(rule.name, None)
        return Finding(UNKNOWN, why)
    try:
        answer = rule.judge(runner.context.options, runner.seen, memories.setdefault(rule.name, rule.state_type()))
        while isinstance(answer, ProbeRequest):
            answer = _resolve(answer, rule, runner, memories)
    except Exception as error:
        memories.pop(rule.name, None)
        return Finding(UNKNOWN, runner.note_failure(error))
    if answer.status == REFUTED:
        del memories[rule.name]
        return Finding()
    return answer


def _resolve(
    request: ProbeRequest, rule: Rule[Any], runner: ProbeRunner, memories: dict[str, Any]
) -> Finding | ProbeRequest:
    """Runs the probe, and returns what the rule makes of its reading. Without one, the next tick tries again."""
    memory = memories[rule.name]
    if request.disturbs:  # saved as if the probe had found nothing, so that it is not run again at once
        del memories[rule.name]
        runner.save()
    reading = runner.run_once(request.probe)
    if isinstance(reading, Unavailable):
        return Finding(UNKNOWN, reading.why)
    memories[rule.name] = memory
    return request.then(reading)


def firing(findings: Findings) -> list[str]:
    return [rule for rule, finding in findings.items() if finding.status == FIRING]


def deciding_rule(findings: Findings, require: str, standing: Verdict | None) -> str | None:
    """Returns the rule that makes the job stuck, if any."""
    rules = _that_suffice(firing(findings), findings, require)
    if standing and standing.rule in rules:
        return standing.rule
    return rules[0] if rules else None


def state_of(findings: Findings, require: str, stuck: bool, paused: bool, starting: bool) -> str:
    if stuck:
        return "stuck"
    if paused:
        return "paused"
    if starting:
        return "starting"
    judged = [rule for rule, finding in findings.items() if finding.status != UNKNOWN]
    return "ok" if _that_suffice(judged, findings, require) else "unknown"


def _that_suffice(rules: list[str], findings: Findings, require: str) -> list[str]:
    """Returns the rules among them that could give a verdict without the others."""
    is_short = require == "all" and any(not (RULES[rule].fires_alone or stands_for(rule, rules)) for rule in findings)
    return [rule for rule in rules if RULES[rule].fires_alone or not is_short]


def stands_for(rule: str, rules: list[str]) -> bool:
    """Returns whether it is among the rules, or one that counts as the same. Nodes may run other releases."""
    return rule in rules or (rule in TIMEOUT_RULES and any(each in TIMEOUT_RULES for each in rules))
