"""From the rules' findings to the job's state."""

from __future__ import annotations

from .records import Record
from .rules.base import FIRING, UNKNOWN, Finding
from .settings import CODES, FIRE_ALONE


class Verdict(Record):
    """Why the job is stuck. It stays as it is while its rule keeps firing."""

    rule: str
    reason: str
    evidence: str = ""


def firing(findings: dict[str, Finding]) -> list[str]:
    return [rule for rule in CODES if rule in findings and findings[rule].status == FIRING]


def deciding_rule(findings: dict[str, Finding], require: str, standing: Verdict | None) -> str | None:
    """The rule that makes the job stuck, if any."""
    rules = firing(findings)
    if require == "all" and any(rule not in rules and rule not in FIRE_ALONE for rule in findings):
        rules = [rule for rule in rules if rule in FIRE_ALONE]
    if standing and standing.rule in rules:
        return standing.rule
    return rules[0] if rules else None


def state_of(findings: dict[str, Finding], require: str, stuck: bool, paused: bool, starting: bool) -> str:
    if stuck:
        return "stuck"
    if paused:
        return "paused"
    if starting:
        return "starting"
    judged = [rule for rule, finding in findings.items() if finding.status != UNKNOWN]
    if require == "all" and any(rule not in judged and rule not in FIRE_ALONE for rule in findings):
        judged = [rule for rule in judged if rule in FIRE_ALONE]
    return "ok" if judged else "unknown"


def unknowns(findings: dict[str, Finding]) -> list[str]:
    """Why rules cannot be judged: a sentence for each cause, naming the settings."""
    causes: dict[str, list[str]] = {}
    for rule, finding in findings.items():
        if finding.status == UNKNOWN:
            setting = f"Watchdog{rule.title()}{'Pattern' if rule in FIRE_ALONE else 'Timeout'}"
            causes.setdefault(finding.text, []).append(setting)
    return [f"{', '.join(settings)} cannot be judged: {cause}" for cause, settings in causes.items()]
