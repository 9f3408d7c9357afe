"""Keeps a run's record: how often it was stuck, how often it went on by itself, and its longest quiet spell."""

from __future__ import annotations

from .. import limits
from ..probes.base import Observations
from ..rules import RULES, TIMEOUT_RULES
from ..rules.base import QUIET
from ..settings.spec import Options
from .attributes import RunRecord
from .evaluate import Findings
from .hangs import Hang
from .state import Execution


class EpisodeTracker:
    """Notes one tick in the run's record. It is made before the rules judge."""

    def __init__(self, options: Options, execution: Execution, record: RunRecord) -> None:
        self._options, self._execution, self._record = options, execution, record
        self._before = execution.quiet_seconds(options)

    def note(self, seen: Observations, findings: Findings, deciding_rule: str | None, machine: str) -> None:
        record, began, ended = self._record, self._execution.spell_began, set()
        quiet = self._execution.quiet_seconds(self._options)
        verdict, copy = self._execution.verdict, self._execution.copy
        for name, seconds in quiet.items():
            if RULES[name].starts_quiet_period(seen, seconds) or name not in began:
                began[name] = int(seen.wall_time - seconds)
            if not seconds and seen.interval.running and name in findings and findings[name].status == QUIET:
                ended.add(name)
            if name in TIMEOUT_RULES:  # at once, since nothing is heard of a wait that ends with the job's exit
                record.note_quiet(seconds)
        # A suspension or a blind tick only interrupts a verdict: that is no recovery, and no new episode follows.
        if verdict:
            if not record.open_rules:
                record.episodes += 1
                hang = Hang(int(seen.wall_time), machine, verdict.cause, verdict.where)
                record.hangs = [*record.hangs, hang][-limits.HANGS :]
                record.stuck_since = began.get(verdict.rule, int(seen.wall_time))
            record.open_rules = self._execution.firing or [verdict.rule]
        elif deciding_rule is None:
            if seen.declares_a_wait or ended.intersection(record.open_rules):
                record.recover()
            set_back = ended | {name for name, seconds in self._before.items() if quiet.get(name, 0) < seconds}
            if copy and (seen.declares_a_wait or set_back.intersection(copy.rules)):
                self._execution.copy = None
