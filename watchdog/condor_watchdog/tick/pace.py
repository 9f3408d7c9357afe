"""Whether the next tick can wait, since the job is plainly at work and no verdict can be near."""

from __future__ import annotations

from ..rules import RULES, TIMEOUT_RULES
from ..rules.base import QUIET
from ..settings.common import SCRIPT, SCRIPT_INTERVAL
from ..signs.journal import above, sustained
from ..thresholds import Level
from .probe_runner import ProbeRunner

_LONG_TIMEOUT = 1800


def plan_next_tick(runner: ProbeRunner) -> None:
    """Notes the route's long interval in the timeline, if the job may have it."""
    job, options, execution = runner.context.job, runner.context.options, runner.state.execution
    if not (job.long_interval and runner.findings and runner.seen.interval.counts):
        return
    clocks, timeouts = execution.quiet_seconds(options), {name: RULES[name].timeout(options) for name in options.rules}
    if (
        min(timeouts.values()) >= _LONG_TIMEOUT
        and not (options[SCRIPT] and options[SCRIPT_INTERVAL] < job.long_interval)
        and above(sustained(runner.seen), Level.WORK)
        and all(finding.status == QUIET for finding in runner.findings.values())
        and not any(clocks.get(name) for name in TIMEOUT_RULES)
        and all(seconds + job.long_interval < timeouts[name] / 2 for name, seconds in clocks.items())
    ):
        execution.timeline.long_interval = job.long_interval
