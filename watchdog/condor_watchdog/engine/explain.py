"""Has a new verdict explained. A healthy job's tick loads none of this."""

from __future__ import annotations

from ..probes.processes.probe import sample_of
from ..report.measurements import RUNNING, Measurements
from ..report.results import Verdict
from ..rules import RULES
from .inquest import inquest
from .sight import Sight
from .verdict import Findings, firing


def explain(
    rule: str, findings: Findings, other_nodes: dict[int, str], sight: Sight, measured: Measurements
) -> Verdict:
    """`other_nodes` has what the other nodes of a parallel job wait for."""
    found = inquest(sight, findings[rule].threads)
    verdict, line = found.verdict(rule, findings, other_nodes)
    if sample_of(sight.seen):
        measured.syscall = line or RUNNING
    return verdict


def node_text(findings: Findings, sight: Sight) -> str:
    """What a node tells node 0 beside the names of its firing rules."""
    fired = [RULES[name] for name in firing(findings)]
    if outspoken := next((rule for rule in fired if rule.explains_itself), None):
        finding = findings[outspoken.name]
        told = inquest(sight, finding.threads).story(outspoken.name, finding).text if finding.threads else ""
        return told or finding.text
    if joint := next((rule for rule in fired if rule.scope == "all_nodes"), None):
        story = inquest(sight, findings[joint.name].threads).story(joint.name, findings[joint.name])
        return story.text or story.aside
    return findings[fired[-1].name].text if fired else ""
