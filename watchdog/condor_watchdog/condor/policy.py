"""What the access point will do with a job at a verdict, by its action or by a policy of its own."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress

from .ad import Ad
from .chirp import Chirp, ChirpError
from .job import RESULT_PREFIX, Job

# The access point's note of its default. A name that began with Watchdog would have the job watched.
SITE_ACTION = "SiteActionForWatchdog"
FATE_BY_ACTION = {"hold": "held", "retry": "held", "remove": "removed"}
FATE_BY_POLICY = {"PeriodicHold": "held", "PeriodicRemove": "removed", "PeriodicVacate": "started again"}
VERDICT = {(RESULT_PREFIX + name).lower() for name in ("Stuck", "State", "Rule", "Code")}

Lookup = Callable[[str], "str | None"]  # an attribute's text, by its name


def fate_in(ad: Ad, lookup: Lookup | None = None) -> str:
    """Returns "held", "removed" or "started again"; or nothing for a job that keeps its slot."""
    lookup = lookup or ad.text
    action = _word(ad, lookup("WatchdogAction"))
    by_policy = (fate for name, fate in FATE_BY_POLICY.items() if VERDICT & results_used(lookup(name), ad, lookup))
    by_site = "" if action else FATE_BY_ACTION.get(_word(ad, ad.text(SITE_ACTION)), "")
    return FATE_BY_ACTION.get(action) or next(by_policy, by_site)


def present_fate(job: Job, chirp: Chirp | None) -> str:
    """Returns the fate by the shadow's ad, which `spare` changes. Without remote updates only the job's own can tell.

    Raises ChirpError where the shadow does not answer.
    """
    if chirp is None or not job.remote_updates:
        return fate_in(job.ad)
    return fate_in(job.ad, lambda name: chirp.get(name) or job.ad.text(name))


def is_being_taken_off(job: Job, chirp: Chirp | None) -> bool:
    """Returns whether the shadow has begun a hold or a removal, after which the job still has its vacate time."""
    if chirp and job.remote_updates and fate_in(job.ad):
        with suppress(ChirpError):
            return any((chirp.get(name) or "").startswith('"') for name in ("RemoveReason", "HoldReason"))
    return False


def names_in(text: str | None) -> list[str]:
    return re.findall(r"[A-Za-z_]\w*", re.sub(r'"(?:\\"|[^"])*"', " ", text or ""))


def results_used(text: str | None, ad: Ad, lookup: Lookup | None = None) -> set[str]:
    """Returns the results that an expression uses, in lower case, also through other expressions of the ad."""
    pending, found = names_in(text), set()
    while pending:
        if (name := pending.pop()).lower() not in found:
            found.add(name.lower())
            if not name.lower().startswith("chirp") and names_in(ad.text(name)):
                pending += names_in((lookup or ad.text)(name))
    return {name for name in found if name.startswith(RESULT_PREFIX.lower())}


def _word(ad: Ad, text: str | None) -> str:
    with suppress(ValueError):
        return str(ad.evaluate(text or "undefined") or "").lower()
    return ""
