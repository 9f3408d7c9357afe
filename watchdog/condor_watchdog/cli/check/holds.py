"""What becomes of a hold: whether one policy replaces another, or a release undoes it."""

from __future__ import annotations

import re
import time
from functools import cache
from itertools import product

from ...condor.ad import Ad
from ...condor.policy import FATE_BY_ACTION, fate_in, results_used
from ...rules import RULES
from ...settings.common import ACTION
from ...settings.spec import Options
from ..submit_file import Description
from ..submit_parser import plain_name
from .copy import review_copy, why_no_grant
from .reach import Shape
from .review import Review
from .site import SiteDefaults

_JOBS_POLICY, _SYSTEMS_POLICY = 3, 26  # hold codes
_HOLDING = ("hold", "retry")
_DETAILS = {"reason": ("ChirpWatchdogReason", "undefined"), "subcode": ("ChirpWatchdogCode", "0")}  # ours, and none


class _Policies:
    def __init__(self, description: Description) -> None:
        self._description = description
        # HTCondor lets +PeriodicHold win over periodic_hold, wherever each stands.
        names = sorted(description.queue.written, key=lambda name: name.lower().startswith(("my.", "+")))
        self.written = {plain_name(name): description.queue.written[name] for name in names}
        self.expanded = {plain_name(name): description.commands[name.lower()] for name in names}

    def is_ours(self, text: str) -> bool:
        return bool(results_used(text, self._description.ad))

    def history(self, command: str) -> list[str]:
        """Returns a policy's values, without those that a later one took in. The one in force comes last."""
        key = plain_name(command)
        queue, in_force = self._description.queue, self.written.get(key, "")
        values = [text for name, text in [*queue.replaced, *queue.written.items()] if plain_name(name) == key]
        values.append(in_force)
        lost = [text for at, text in enumerate(values[:-1]) if not any(text in later for later in values[at + 1 :])]
        return [text for text in dict.fromkeys([*lost, values[-1]]) if text.lower() not in ("", "false", "0")]


def review_holds(
    description: Description, options: Options, shape: Shape, site: SiteDefaults, acts: bool, review: Review
) -> list[str]:
    """Returns notes, in words."""
    policies = _Policies(description)
    for command in ("periodic_hold", "periodic_remove", "periodic_vacate"):
        _review_replacement(command, policies, review)
    has_policy = policies.is_ours(policies.expanded.get("periodichold", ""))
    ad = description.ad
    by_policy = fate_in(ad, lambda name: policies.expanded.get(name.lower()) or ad.text(name))
    by_site = "" if by_policy or ACTION in options.values else site.action
    action = by_site or options[ACTION]
    notes = [f"The site's default action is {by_site}, so a stuck job is {FATE_BY_ACTION[by_site]}."] if by_site else []
    if has_policy or action in _HOLDING:
        _review_release(policies, action, has_policy, review)
    elif not acts and action == "report":
        own = policies.history("periodic_hold")
        if own and not any(map(policies.is_ours, own)):  # a second line would replace the first
            lines = _joined("periodic_hold", ["ChirpWatchdogStuck"], own, policies)
            review.warn("nothing acts on the verdict: add WatchdogAction = hold, or change the policy to:", *lines)
        else:
            review.warn("nothing acts on the verdict: add periodic_hold = ChirpWatchdogStuck, or WatchdogAction = hold")
    why_not = why_no_grant(shape, options, site, bool(by_site))
    return notes + review_copy(shape, options, bool(by_policy) or action != "report", why_not, review)


def _review_replacement(command: str, policies: _Policies, review: Review) -> None:
    values = policies.history(command)
    ours = [text for text in values if policies.is_ours(text)]
    if len(values) < 2 or not ours:
        return
    lines = _joined(command, ours, [text for text in values if text not in ours], policies)
    lost = next(text for text in values if text != policies.written[plain_name(command)])
    review.warn(f"a second {command} silently replaces {_enclosed(lost)}. To keep both, write only:", *lines)


def _joined(command: str, ours: list[str], theirs: list[str], policies: _Policies) -> list[str]:
    stuck = " || ".join(f"{_enclosed(text)} =?= true" for text in ours)
    lines = [f"{command} = {' || '.join([stuck, *map(_enclosed, theirs)])}"]
    for detail, (result, nothing) in _DETAILS.items() if command == "periodic_hold" else ():
        given = policies.history(f"{command}_{detail}")
        mine = next((text for text in reversed(given) if policies.is_ours(text)), result)
        other = next((text for text in reversed(given) if not policies.is_ours(text)), nothing)
        lines.append(f"{command}_{detail} = ifThenElse({stuck}, {mine}, {other})")
    return lines


def _review_release(policies: _Policies, action: str, has_policy: bool, review: Review) -> None:
    release = policies.expanded.get("periodicrelease", "")
    if not release or re.search(r"(?i)watchdog|\b70\d\d\b", release):  # its author has thought of our holds
        return
    subcode = policies.expanded.get("periodicholdsubcode") or "0"
    holds = [(_JOBS_POLICY, subcode)] if has_policy else []
    if action in _HOLDING:
        holds.append((_SYSTEMS_POLICY, "ChirpWatchdogCode"))
    if not any(_releases(release, *hold, waited) for hold, waited in product(holds, (1, 10**7))):
        return
    written = _enclosed(policies.written["periodicrelease"])
    lines = [f"periodic_release = {written} && (HoldReasonSubCode == ChirpWatchdogCode) =!= true"]
    if has_policy and not policies.is_ours(subcode):
        stuck = "ChirpWatchdogStuck =?= true"
        lines.append(f"periodic_hold_subcode = ifThenElse({stuck}, ChirpWatchdogCode, {subcode})")
    review.warn("periodic_release would release the watchdog's holds too. To leave those held, write:", *lines)


@cache
def _releases(release: str, code: int, subcode: str, waited: int) -> bool:
    """Returns whether the expression releases a job that has been held once, for so many seconds."""
    ad, now = Ad(), int(time.time())
    values = {"JobStatus": 5, "HoldReasonCode": code, "HoldReasonSubCode": subcode, "HoldReason": '"No CPU"'}
    values |= {"ChirpWatchdogCode": next(iter(RULES.values())).code, "ChirpWatchdogStuck": "true", "CurrentTime": now}
    values |= dict.fromkeys(("EnteredCurrentStatus", "JobCurrentStartDate", "QDate"), now - waited)
    values |= dict.fromkeys(("NumJobStarts", "NumJobMatches", "NumShadowStarts", "JobRunCount", "NumHolds"), 1)
    values |= dict.fromkeys(("NumSystemHolds", "NumJobCompletions", "NumRestarts"), 0)
    for name, value in {**values, "Release": release}.items():
        ad.set(name, str(value))
    return ad.flag("Release")


def _enclosed(text: str) -> str:
    return text if text.isidentifier() else f"({text})"
