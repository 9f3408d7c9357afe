"""Takes the dearer look that a new verdict is worth, and has it put into words."""

from __future__ import annotations

from ..probes.base import Unseen
from ..probes.logs.probe import Logs
from ..probes.processes.activity import IDLE_CORES
from ..probes.processes.probe import sample_of
from ..probes.waits.account import Waits
from ..probes.waits.facts import Account
from ..report import evidence, reasons
from ..report.measurements import RUNNING, Measurements
from ..report.results import Verdict
from ..report.sentences import describe
from ..rules import RULES
from ..settings.common import LOG_LINES, REQUIRE
from .sight import Sight
from .verdict import Findings, firing


def explain(
    rule: str, findings: Findings, other_nodes: dict[int, str], sight: Sight, measured: Measurements
) -> Verdict:
    """`other_nodes` has what the other nodes of a parallel job wait for."""
    seen, options, threads = sight.seen, sight.scene.options, findings[rule].threads
    account = _account(sight, threads)
    # In a busy job the waiting threads are not the ones that matter.
    is_beside_the_point = RULES[rule].explains_itself or (seen.latest_cores() >= IDLE_CORES and not threads)
    wait = "" if is_beside_the_point else describe(account.explanation)
    if other_nodes and RULES[rule].scope == "all_nodes":
        wait = reasons.of_nodes({0: wait, **other_nodes})
    sample, logs = sample_of(seen), seen.find(Logs)
    if sample:
        measured.syscall = account.line or RUNNING
    lines = logs.last_lines[-options[LOG_LINES] :] if logs and options[LOG_LINES] else []
    tree = evidence.compose(list(map(evidence.entry, account.tree)), len(sample.processes) if sample else 0, lines)
    return Verdict(rule, RULES[rule].code, reasons.compose(rule, findings, options[REQUIRE], wait), tree)


def node_text(findings: Findings, sight: Sight) -> str:
    """What a node tells node 0 beside the names of its firing rules."""
    fired = [RULES[name] for name in firing(findings)]
    if outspoken := next((rule for rule in fired if rule.explains_itself), None):
        return findings[outspoken.name].text
    if joint := next((rule for rule in fired if rule.scope == "all_nodes"), None):
        return describe(_account(sight, findings[joint.name].threads).explanation)
    return findings[fired[-1].name].text if fired else ""


def _account(sight: Sight, threads: tuple[int, ...]) -> Account:
    account = sight.take(Waits(in_full=True, threads=threads))
    return Account() if isinstance(account, Unseen) else account
