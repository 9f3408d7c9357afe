"""When the verdict will come if nothing changes."""

from __future__ import annotations

import math
from typing import NamedTuple

from ..probes.base import Observations
from ..rules import RULES, TIMEOUT_RULES
from ..rules.base import UNKNOWN
from ..settings.common import REQUIRE
from ..settings.spec import Options
from .attributes import Measurements
from .evaluate import Findings
from .state import Execution


class _Countdown(NamedTuple):
    left: float
    gone: float


def note_due(
    options: Options,
    seen: Observations,
    findings: Findings,
    execution: Execution,
    measured: Measurements,
    is_parallel: bool,
) -> None:
    """Sets the two times once half of a timeout has gone by. They move only if a tick or more was lost."""
    countdown = None if seen.paused else _first_countdown(options, findings, execution, is_parallel)
    if countdown is None:
        measured.due_at = measured.quiet_since = None
        return
    step = execution.timeline.usual_interval() or 1
    due_at = int(seen.wall_time + math.ceil(countdown.left / step - 0.05) * step)
    if measured.due_at is None or (abs(due_at - measured.due_at) > 2 * step + 1 and not execution.latest_verdict):
        measured.due_at, measured.quiet_since = due_at, int(seen.wall_time - countdown.gone)


def _first_countdown(
    options: Options, findings: Findings, execution: Execution, is_parallel: bool
) -> _Countdown | None:
    running: dict[str, _Countdown] = {}
    for name, gone in execution.quiet_seconds(options).items():
        rule, timeout = RULES[name], RULES[name].timeout(options)
        # Node 0 may well wait while other nodes work.
        is_its_own = not (is_parallel and rule.scope == "all_nodes")
        if is_its_own and name in findings and findings[name].status != UNKNOWN and 0 < timeout / 2 <= gone:
            running[name] = _Countdown(max(0, timeout - gone), gone)
    if options[REQUIRE] != "all":
        return min(running.values(), default=None)
    alike = (TIMEOUT_RULES if name in TIMEOUT_RULES else [name] for name in findings if not RULES[name].fires_alone)
    needed = [min((running[name] for name in names if name in running), default=None) for names in alike]
    together = [max(filter(None, needed))] if needed and all(needed) else []
    return min([*together, *(each for name, each in running.items() if RULES[name].fires_alone)], default=None)
