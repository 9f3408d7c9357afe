"""From the rules' findings to the job's state."""

from __future__ import annotations

from ..report.results import Verdict
from ..rules import COVERED, RULES
from ..rules.base import FIRING, UNKNOWN, Finding

Findings = dict[str, Finding]  # by rule, in the order that breaks ties


def firing(findings: Findings) -> list[str]:
    return [rule for rule, finding in findings.items() if finding.status == FIRING]


def deciding_rule(findings: Findings, require: str, standing: Verdict | None) -> str | None:
    """The rule that makes the job stuck, if any."""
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
    """Those of the rules that could give a verdict without the others."""
    is_short = require == "all" and any(not (RULES[rule].fires_alone or stands_for(rule, rules)) for rule in findings)
    return [rule for rule in rules if RULES[rule].fires_alone or not is_short]


def stands_for(rule: str, rules: list[str]) -> bool:
    """Whether it is among the rules, or another that counts as one with it. Another node may run another release."""
    return rule in rules or (rule in COVERED and any(each in COVERED for each in rules))
