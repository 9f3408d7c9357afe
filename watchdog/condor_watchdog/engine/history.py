"""Keeps a run's record: how often it was stuck, how often it went on by itself, and its longest quiet spell."""

from __future__ import annotations

from ..report.measurements import Record
from ..rules import COVERED, RULES
from ..rules.base import QUIET, Seen
from ..settings.setting import Options
from .state import Execution
from .verdict import Findings


class History:
    """Of one tick. It is made before the rules judge."""

    def __init__(self, options: Options, execution: Execution, record: Record) -> None:
        self._options, self._execution, self._record = options, execution, record
        self._before = self._spells()

    def note(self, seen: Seen, findings: Findings, deciding_rule: str | None) -> None:
        record, began, ended = self._record, self._execution.spell_began, set()
        for name, seconds in self._spells().items():
            if RULES[name].begins_spell(seen, seconds) or name not in began:
                began[name] = int(seen.wall_time - seconds)
            if not seconds and seen.interval.running and name in findings and findings[name].status == QUIET:
                ended.add(name)
            if name in COVERED and (name in ended or seen.exited_by_itself):
                record.note_quiet(self._before.get(name, 0))
        # A suspension or a blind tick only interrupts a verdict: that is no recovery, and no new episode follows.
        if deciding_rule is not None:
            if not record.open_rules:
                record.episodes += 1
                record.stuck_since = began.get(deciding_rule, int(seen.wall_time))
            record.open_rules = self._execution.firing or [deciding_rule]
        elif seen.declares_a_wait or ended.intersection(record.open_rules):
            record.recover()

    def _spells(self) -> dict[str, float]:
        """For how long each rule has been timing."""
        memories = self._execution.rules
        return {
            name: RULES[name].spell(self._options, memories[name]) for name in self._options.rules if name in memories
        }
