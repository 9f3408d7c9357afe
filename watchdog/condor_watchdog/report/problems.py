"""The sentences of `Problem` on what could not be seen."""

from __future__ import annotations

from ..probes.base import Unseen
from ..rules import RULES
from ..rules.base import UNKNOWN, Finding


def blind_spots(findings: dict[str, Finding], gaps: list[Unseen]) -> list[str]:
    """A sentence for each cause: with the settings that it disables, or else with what it hides."""
    settings: dict[str, list[str]] = {}
    for rule, finding in findings.items():
        if finding.status == UNKNOWN:
            settings.setdefault(finding.text, []).append(RULES[rule].switch.name)
    return [
        *(f"{', '.join(names)} cannot be judged: {why}" for why, names in settings.items()),
        *(f"{gap.subject} went unseen: {gap.why}" for gap in gaps if gap.why not in settings),
    ]
