"""Reviews the expressions of a submit file that use the watchdog's results."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from difflib import get_close_matches

from ...condor.expressions import parse
from ...condor.job import RESULT_PREFIX
from ...engine.options import BY_NAME
from ...report.results import NAMES
from ...settings.common import ACTION
from ...settings.setting import Options
from ..submit_file import Description

_RESULTS = {(RESULT_PREFIX + name).lower(): RESULT_PREFIX + name for name in NAMES}
_GUARDS = ("chirpwatchdogstuck", "chirpwatchdogcurrent")
_ACTIONS = {"periodichold": "held", "periodicremove": "removed", "periodicvacate": "started again"}
_POLICIES = ("periodic", "on_exit", "retry_until", "leave_in_queue", "requirements", "my.", "+")


@dataclass
class Review:
    mistakes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)


def review_policy(description: Description, options: Options, watched: bool, review: Review) -> list[str]:
    """Returns, in words, what acts on the results."""
    acts = []
    for command, text in description.commands.items():
        plain_name = command.removeprefix("my.").removeprefix("+").replace("_", "")
        if not command.startswith(_POLICIES) or plain_name.startswith("watchdog"):
            continue
        for name in _names_in(text):
            if mistake := _mistake_in(name, description):
                review.mistakes.append(f"{command} uses {name}, which {mistake}")
        used = {name.lower() for name in _names_used(text, description) if name.lower().startswith("chirpwatchdog")}
        if used and not _parses(text):
            review.mistakes.append(f"{command} = {text} is no ClassAd expression")
        elif used and plain_name in _ACTIONS:
            acts.append(f"It is {_ACTIONS[plain_name]} when {text} is true.")
            if not used.intersection(_GUARDS):
                review.warnings.append(
                    f"{command} would act on an earlier run's values too: write ChirpWatchdogCurrent && (...)"
                )
            if "chirpwatchdogstuck" in used and plain_name == "periodichold" and not _has_reason(description):
                review.warnings.append("the hold will not say why: add periodic_hold_reason = ChirpWatchdogReason")
    if acts and not watched:
        review.warnings.append("the policy uses the watchdog's results, but the job is not watched")
    if watched and not acts and options[ACTION] == "report":
        review.warnings.append(
            "nothing acts on the verdict: add periodic_hold = ChirpWatchdogStuck, or WatchdogAction = hold"
        )
    return acts


def _names_in(text: str) -> list[str]:
    return re.findall(r"[A-Za-z_]\w*", re.sub(r'"(?:\\"|[^"])*"', " ", text))


def _names_used(text: str, description: Description) -> list[str]:
    """Also through the file's own attributes."""
    names = _names_in(text)
    for name in names:
        names += [each for each in _names_in(description.ad.text(name) or "") if each not in names]
    return names


def _mistake_in(name: str, description: Description) -> str:
    lower = name.lower()
    if lower in _RESULTS or lower in BY_NAME or lower == "haswatchdog" or description.ad.text(name) is not None:
        return ""
    if re.fullmatch(r"chirpwatchdog(probe\w+|node\d+)", lower):
        return ""
    prefixed = lower if lower.startswith("chirp") else "chirp" + lower
    if re.fullmatch(r"chirpwatchdogprobe\w+", prefixed):
        return f"is no result; did you mean Chirp{name}?"
    nearest = get_close_matches(prefixed, _RESULTS, 1, 0 if prefixed.startswith("chirpwatchdog") else 0.9)
    return f"is no result; did you mean {_RESULTS[nearest[0]]}?" if nearest else ""


def _parses(text: str) -> bool:
    try:
        parse(text)
    except ValueError:
        return "$$(" in text
    return True


def _has_reason(description: Description) -> bool:
    return "periodic_hold_reason" in description.commands or description.ad.text("PeriodicHoldReason") is not None
