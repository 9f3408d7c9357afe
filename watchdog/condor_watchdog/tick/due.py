"""When the verdict is due if nothing changes. It begins with the first tick from then on."""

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
from .state import Execution, State

_EARLY_SECONDS, _EARLY_SHARE = 3, 0.05  # of the usual interval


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
    """Sets the two times once half of a timeout has gone by. They move only if the clock has lost time."""
    is_told = measured.due_at is not None
    countdown = None if seen.paused else _first_countdown(options, findings, execution, is_parallel, is_told)
    if countdown is None:
        measured.due_at = measured.quiet_since = None
        return
    due_at = math.ceil(seen.wall_time + max(1, countdown.left))
    told = measured.due_at
    if told is None or not (execution.latest_verdict or (abs(due_at - told) <= 1 and seen.wall_time < told)):
        measured.due_at, measured.quiet_since = due_at, int(seen.wall_time - countdown.gone)


def seconds_too_early(state: State, wall_time: float) -> float:
    """Returns how long to wait, if a timer has brought this tick a moment before a verdict is due."""
    early = (state.measurements.due_at or 0) - wall_time
    return early if 0 < early <= min(_EARLY_SECONDS, _EARLY_SHARE * state.execution.timeline.usual_interval()) else 0


def _first_countdown(
    options: Options, findings: Findings, execution: Execution, is_parallel: bool, is_told: bool
) -> _Countdown | None:
    running: dict[str, _Countdown] = {}
    for name, gone in execution.quiet_seconds(options).items():
        rule, timeout = RULES[name], RULES[name].timeout(options)
        # Node 0 may well wait while other nodes work.
        is_its_own = not (is_parallel and rule.scope == "all_nodes")
        if not (is_its_own and name in findings and findings[name].status != UNKNOWN and 0 < timeout / 2 <= gone):
            continue
        if is_told or not findings[name].later:  # no warning comes before a look that may yet find work
            running[name] = _Countdown(max(0, timeout - gone), gone)
    if options[REQUIRE] != "all":
        return min(running.values(), default=None)
    alike = (TIMEOUT_RULES if name in TIMEOUT_RULES else [name] for name in findings if not RULES[name].fires_alone)
    needed = [min((running[name] for name in names if name in running), default=None) for names in alike]
    together = [max(filter(None, needed))] if needed and all(needed) else []
    return min([*together, *(each for name, each in running.items() if RULES[name].fires_alone)], default=None)
