"""One verdict for a parallel job, from the findings of all its nodes."""

from __future__ import annotations

from typing import NamedTuple

from ..condor.ad import literal
from ..condor.chirp import Chirp, ChirpError
from ..condor.job import RESULT_PREFIX, Job
from ..rules import RULES
from ..rules.base import FIRING, Finding
from ..text import shorten
from .attributes import Results
from .evaluate import stands_for

NO_REMOTE_UPDATES = "A parallel job needs WantRemoteUpdates = true, so that its nodes can hear from each other"
_CAUSE = "cause="


class NodeReport(NamedTuple):
    """One node's findings, published as `run;rules;problem;text`."""

    run: str
    firing: list[str]
    problem: str
    text: str  # the error, or what the node waits for
    cause: str = ""  # it stands among the rules, where an earlier release passes over it

    def encode(self) -> str:
        problem = shorten(self.problem, 250).replace(";", ",")
        rules = [*self.firing, _CAUSE + self.cause] if self.cause else self.firing
        return ";".join([self.run, ",".join(rules), problem, self.text])


def own_report(job: Job, firing: list[str], problem: str, text: str, cause: str = "") -> Results:
    return {f"Node{job.node}": NodeReport(str(job.start_date), firing, problem, text, cause).encode()}


def parse_report(expression: str) -> NodeReport | None:
    try:
        run, rules, problem, text = str(literal(expression)).split(";", 3)
    except ValueError:
        return None
    names = [name for name in rules.split(",") if name]
    cause = next((name.removeprefix(_CAUSE) for name in names if name.startswith(_CAUSE)), "")
    return NodeReport(run, [name for name in names if not name.startswith(_CAUSE)], problem, text, cause)


def hear_nodes(job: Job, chirp: Chirp | None) -> tuple[dict[int, NodeReport], list[str]]:
    """Returns the other nodes' reports of this run, and the problems."""
    reports: dict[int, NodeReport] = {}
    if chirp is None or not job.remote_updates:
        return reports, []
    try:
        for node in range(1, job.nodes):
            report = parse_report(chirp.get(f"{RESULT_PREFIX}Node{node}") or "")
            if report and report.run == str(job.start_date):
                reports[node] = report
    except ChirpError as error:
        return reports, [str(error)]
    return reports, [f"node {node}: {report.problem}" for node, report in reports.items() if report.problem][:2]


def combine(findings: dict[str, Finding], reports: dict[int, NodeReport], nodes: int) -> dict[str, Finding]:
    """Returns node 0's findings, as they stand for the whole job."""
    combined = {}
    for rule, own in findings.items():
        agreeing = [node for node, report in reports.items() if stands_for(rule, report.firing)]
        if RULES[rule].scope == "any_node" and own.status != FIRING and agreeing:
            text = f"On node {agreeing[0]}: {reports[agreeing[0]].text}"
            combined[rule] = Finding(FIRING, text, explains_itself=True)
        elif own.status != FIRING:
            combined[rule] = own
        elif RULES[rule].scope != "all_nodes":
            combined[rule] = own._replace(text=f"On node 0: {own.text}")
        elif len(agreeing) == nodes - 1:
            combined[rule] = own._replace(text=f"On all {nodes} nodes: {own.text}")
        else:
            combined[rule] = Finding()
    return combined
