"""Reviews the expressions of a submit file that use the watchdog's results."""

from __future__ import annotations

import re
from difflib import get_close_matches
from functools import cache

from ...condor.job import RESULT_PREFIX
from ...condor.policy import FATE_BY_POLICY, names_in, results_used
from ...tick.attributes import NAMES
from ...tick.options import BY_NAME
from ..submit_file import Description
from ..submit_parser import plain_name
from .review import Review

_RESULTS = {(RESULT_PREFIX + name).lower(): RESULT_PREFIX + name for name in NAMES}
_GUARDS = ("chirpwatchdogstuck", "chirpwatchdogcurrent")
_ACTIONS = {name.lower(): fate for name, fate in FATE_BY_POLICY.items()}
_POLICIES = ("periodic", "on_exit", "retry_until", "leave_in_queue", "requirements", "my.", "+")


def review_policy(description: Description, watched: bool, review: Review) -> list[str]:
    """Returns, in words, what acts on the results."""
    acts, has_reason = [], "periodicholdreason" in map(plain_name, description.commands)
    for command, text in description.commands.items():
        key = plain_name(command)
        if not command.startswith(_POLICIES) or key.startswith("watchdog"):
            continue
        for name in names_in(text):
            if description.ad.text(name) is None and (mistake := _mistake_in(name)):
                review.refuse(f"{command} uses {name}, which {mistake}")
        used = results_used(text, description.ad)
        if used and not _parses(text):
            review.refuse(f"{command} = {text} is no ClassAd expression")
        elif used and key in _ACTIONS:
            acts.append(f"It is {_ACTIONS[key]} when {text} is true.")
            if not used.intersection(_GUARDS):
                review.warn(
                    f"{command} would act on an earlier run's values too. Write:",
                    f"{command.replace('my.', '+')} = ChirpWatchdogCurrent && ({text})",
                )
            if "chirpwatchdogstuck" in used and key == "periodichold" and not has_reason:
                review.warn("the hold will not say why: add periodic_hold_reason = ChirpWatchdogReason")
    if acts and not watched:
        review.warn("the policy uses the watchdog's results, but the job is not watched")
    return acts


@cache
def _mistake_in(name: str) -> str:
    lower = name.lower()
    if lower in _RESULTS or lower in BY_NAME or lower == "haswatchdog":
        return ""
    if re.fullmatch(r"chirpwatchdog(probe\w+|node\d+)", lower):
        return ""
    prefixed = lower if lower.startswith("chirp") else "chirp" + lower
    if re.fullmatch(r"chirpwatchdogprobe\w+", prefixed):
        return f"is no result; did you mean Chirp{name}?"
    nearest = get_close_matches(prefixed, _RESULTS, 1, 0 if prefixed.startswith("chirpwatchdog") else 0.9)
    return f"is no result; did you mean {_RESULTS[nearest[0]]}?" if nearest else ""


@cache
def _parses(text: str) -> bool:
    from ...condor.expressions import parse  # by now missing bindings have been named

    try:
        parse(text)
    except ValueError:
        return "$$(" in text
    return True
