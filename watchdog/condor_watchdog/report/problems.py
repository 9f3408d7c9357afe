"""The sentences of `Problem` on what could not be seen."""

from __future__ import annotations

from ..probes.base import Unseen
from ..rules import RULES
from ..rules.base import UNKNOWN, Finding
from ..settings.common import ONE_TIMEOUT
from ..settings.setting import Options


def blind_spots(findings: dict[str, Finding], gaps: list[Unseen], options: Options) -> list[str]:
    """A sentence for each cause: with the settings that it disables, or else with what it hides."""
    settings: dict[str, list[str]] = {}
    for rule, finding in findings.items():
        if finding.status == UNKNOWN:
            switch = RULES[rule].switch
            settings.setdefault(finding.text, []).append(
                f"{ONE_TIMEOUT.name} ({rule})" if switch in options.implied else switch.name
            )
    return [
        *(f"{', '.join(names)} cannot be judged: {why}" for why, names in settings.items()),
        *(f"{gap.subject} went unseen: {gap.why}" for gap in gaps if gap.why not in settings),
    ]
