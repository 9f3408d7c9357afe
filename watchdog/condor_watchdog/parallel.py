"""One verdict for a parallel job, from the findings of all its nodes."""

from __future__ import annotations

from .condor.ad import literal
from .condor.chirp import Chirp, ChirpError
from .condor.job import RESULT_PREFIX, Job
from .records import Record
from .rules.base import FIRING, Finding
from .settings import PROCESS_RULES
from .text import shorten

NO_REMOTE_UPDATES = "A parallel job needs WantRemoteUpdates = true, so that its nodes can hear from each other"


class Report(Record):
    """One node's findings, published as `run;rules;problem;text`."""

    run: str
    firing: list[str]
    problem: str
    text: str  # the error, or what the node waits for

    def encode(self) -> str:
        problem = shorten(self.problem, 250).replace(";", ",")
        return ";".join([self.run, ",".join(self.firing), problem, self.text])


def parse_report(expression: str) -> Report | None:
    try:
        run, rules, problem, text = str(literal(expression)).split(";", 3)
    except ValueError:
        return None
    return Report(run, [rule for rule in rules.split(",") if rule], problem, text)


def hear_nodes(job: Job, chirp: Chirp | None) -> tuple[dict[int, Report], list[str]]:
    """The other nodes' reports of this run, and the problems."""
    reports: dict[int, Report] = {}
    if chirp is None:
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
        agreeing = [node for node, report in reports.items() if rule in report.firing]
        if rule == "error" and own.status != FIRING and agreeing:
            combined[rule] = Finding(FIRING, f"On node {agreeing[0]}: {reports[agreeing[0]].text}")
        elif own.status != FIRING:
            combined[rule] = own
        elif rule not in PROCESS_RULES:
            combined[rule] = Finding(FIRING, f"On node 0: {own.text}")
        elif len(agreeing) == nodes - 1:  # ranks wait for each other, so one that waits tells nothing
            combined[rule] = Finding(FIRING, f"On all {nodes} nodes: {own.text}", own.thread)
        else:
            combined[rule] = Finding()
    return combined


def describe_waits(own: str, reports: dict[int, Report]) -> str:
    waits = {0: own, **{node: report.text for node, report in reports.items()}}
    return "; ".join([f"on node {node} {shorten(text, 250)}" for node, text in waits.items() if text][:3])
