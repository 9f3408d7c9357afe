"""Asks each of the job's rules for its finding, and takes the dearer looks that they ask for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from ..probes.base import Unseen
from ..rules import RULES
from ..rules.base import FIRING, UNKNOWN, Ask, Finding, Rule
from .sight import Sight
from .state import Execution

T = TypeVar("T")


def judge(sight: Sight, execution: Execution) -> dict[str, Finding]:
    """This node's own findings, by rule."""
    rules = [RULES[name] for name in sight.scene.options.rules]
    panel = _Panel(sight, execution.rules)
    answers = {rule: panel.hear(rule) for rule in rules if not (sight.scene.job.node and rule.scope == "node_0")}
    for rule, answer in answers.items():
        if isinstance(answer, Ask) and not answer.disturbs:
            answers[rule] = panel.settle(rule, answer)
    due = [rule for rule, answer in answers.items() if _is_due(answer)]
    if any(rule.name not in execution.firing for rule in due):
        panel.look_again(answers)
    return {
        rule.name: panel.settle(rule, answer) if isinstance(answer, Ask) else answer for rule, answer in answers.items()
    }


def _is_due(answer: Finding | Ask) -> bool:
    return isinstance(answer, Ask) or answer.status == FIRING


class _Panel:
    def __init__(self, sight: Sight, memories: dict[str, Any]) -> None:
        self._sight = sight
        self._options = sight.scene.options
        self._memories = memories

    def hear(self, rule: Rule[Any]) -> Finding | Ask:
        seen = self._sight.seen
        if why := next(filter(None, map(seen.unseen, rule.needs)), ""):
            return self._blind(rule, why)
        return self._alone(rule, lambda memory: rule.judge(self._options, seen, memory))

    def settle(self, rule: Rule[Any], ask: Ask) -> Finding:
        if ask.disturbs:  # saved as if the look had found nothing, so that it is not taken again at once
            memory = self._memories.pop(rule.name)
            self._sight.save()
            self._memories[rule.name] = memory
        answer = self._sight.take(ask.look)
        if isinstance(answer, Unseen):
            return self._blind(rule, answer.why)
        return self._alone(rule, lambda memory: rule.conclude(self._options, answer, memory))

    def look_again(self, answers: dict[Rule[Any], Finding | Ask]) -> None:
        for look in {rule.second_look for rule, answer in answers.items() if rule.second_look and _is_due(answer)}:
            found = self._sight.take(look())
            for rule in (rule for rule in answers if rule.second_look is look):
                if isinstance(found, Unseen):  # the clocks go on, so that the next tick tries again
                    answers[rule] = Finding(UNKNOWN, found.why)
                elif rule.is_refuted_by(found):
                    self._memories.pop(rule.name, None)
                    answers[rule] = Finding()

    def _blind(self, rule: Rule[Any], why: str) -> Finding:
        if rule.restarts_when_blind:
            self._memories.pop(rule.name, None)
        return Finding(UNKNOWN, why)

    def _alone(self, rule: Rule[Any], work: Callable[[Any], T]) -> T | Finding:
        """A rule that fails loses its own memory, and costs no other anything."""
        try:
            return work(self._memories.setdefault(rule.name, rule.memory_kind()))
        except Exception as error:
            del self._memories[rule.name]
            return Finding(UNKNOWN, self._sight.note_failure(error))
