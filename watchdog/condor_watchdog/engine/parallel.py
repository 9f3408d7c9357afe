"""One verdict for a parallel job, from the findings of all its nodes."""

from __future__ import annotations

from typing import NamedTuple

from ..condor.ad import literal
from ..condor.chirp import Chirp, ChirpError
from ..condor.job import RESULT_PREFIX, Job
from ..report.results import Results
from ..rules import RULES
from ..rules.base import FIRING, Finding
from ..text import shorten
from .verdict import stands_for

NO_REMOTE_UPDATES = "A parallel job needs WantRemoteUpdates = true, so that its nodes can hear from each other"


class Report(NamedTuple):
    """One node's findings, published as `run;rules;problem;text`."""

    run: str
    firing: list[str]
    problem: str
    text: str  # the error, or what the node waits for

    def encode(self) -> str:
        problem = shorten(self.problem, 250).replace(";", ",")
        return ";".join([self.run, ",".join(self.firing), problem, self.text])


def own_report(job: Job, firing: list[str], problem: str, text: str) -> Results:
    return {f"Node{job.node}": Report(str(job.start_date), firing, problem, text).encode()}


def parse_report(expression: str) -> Report | None:
    try:
        run, rules, problem, text = str(literal(expression)).split(";", 3)
    except ValueError:
        return None
    return Report(run, [rule for rule in rules.split(",") if rule], problem, text)


def hear_nodes(job: Job, chirp: Chirp | None) -> tuple[dict[int, Report], list[str]]:
    """The other nodes' reports of this run, and the problems."""
    reports: dict[int, Report] = {}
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


def combine(findings: dict[str, Finding], reports: dict[int, Report], nodes: int) -> dict[str, Finding]:
    """Node 0's findings, as they stand for the whole job."""
    combined = {}
    for rule, own in findings.items():
        agreeing = [node for node, report in reports.items() if stands_for(rule, report.firing)]
        if RULES[rule].scope == "any_node" and own.status != FIRING and agreeing:
            combined[rule] = Finding(FIRING, f"On node {agreeing[0]}: {reports[agreeing[0]].text}")
        elif own.status != FIRING:
            combined[rule] = own
        elif RULES[rule].scope != "all_nodes":
            combined[rule] = Finding(FIRING, f"On node 0: {own.text}")
        elif len(agreeing) == nodes - 1:
            combined[rule] = own._replace(text=f"On all {nodes} nodes: {own.text}")
        else:
            combined[rule] = Finding()
    return combined
