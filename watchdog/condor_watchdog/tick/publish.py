"""Sends each channel the results that differ from what it last got."""

import os
from dataclasses import dataclass, field
from typing import Optional

from ..condor.chirp import Chirp, ChirpError
from ..condor.job import RESULT_PREFIX, Job
from ..condor.quoting import old_syntax

_REFRESH_SECONDS = 3600
# What a policy needs. Each is an event in the job's log, and the rest arrives with the starter's last update.
AT_ONCE = ("Rule", "Code", "Reason", "SavedIn", "State", "Stuck")
_VERDICT = (*AT_ONCE, "Cause", "Where", "WaitsFor", "Evidence", "Hangs", "Problem", "LastWork", "StuckSince", "Current")
_UNANSWERED = "?"
_GUARDS = ("State", "Stuck", "Current")


@dataclass(eq=False, repr=False)
class Delivered:
    """The text that each channel last took, by short name."""

    stdout: dict[str, str] = field(default_factory=dict)
    delayed: dict[str, str] = field(default_factory=dict)
    immediate: dict[str, str] = field(default_factory=dict)
    refreshed: Optional[float] = None  # on the monotonic clock
    refusal: str = ""  # for the next tick's Problem, since the delayed channel may still work


class Publisher:
    def __init__(self, job: Job, stdout: Optional[int]) -> None:
        self.chirp = Chirp(job.chirp_config, job.nests_updates, job.starter) if job.chirp_config else None
        self._at_once = job.remote_updates
        self._stdout = stdout

    def prepare(self, results: dict[str, object], delivered: Delivered) -> set[str]:
        """Returns the names that have changed. Chirp's are marked as in doubt, in case we die while sending."""
        if self.chirp is None:
            return set(_changed(results, delivered.stdout))
        delayed = [name for name in _changed(results, delivered.delayed) if not name.startswith("Node")]
        immediate = _immediate(results, delivered, bool(results.get("Stuck"))) if self._at_once else []
        delivered.delayed.update(dict.fromkeys(delayed, ""))
        delivered.immediate.update({name: "" for name in immediate if delivered.immediate.get(name) != _UNANSWERED})
        return set(delayed)

    def publish(self, results: dict[str, object], delivered: Delivered, now: float) -> None:
        """Publishes by chirp first, so that stdout can tell of its failure."""
        if self.chirp:
            problem = publish_by_chirp(results, delivered, self.chirp, self._at_once, now)
            self.chirp.close()
            if problem and "Problem" in results and problem not in str(results["Problem"]):
                results["Problem"] = "; ".join(filter(None, [str(results["Problem"] or ""), problem]))
        if self._stdout is not None:
            _publish_on_stdout(results, delivered, self._stdout)


def _changed(results: dict[str, object], delivered: dict[str, str]) -> list[str]:
    return [name for name, value in results.items() if delivered.get(name) != old_syntax(value)]


def _publish_on_stdout(results: dict[str, object], delivered: Delivered, descriptor: int) -> None:
    texts = {name: old_syntax(results[name]) for name in _changed(results, delivered.stdout)}
    data = "".join(f"{RESULT_PREFIX}{name} = {text}\n" for name, text in texts.items()).encode()
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    except OSError:
        return
    delivered.stdout.update(texts)


def publish_by_chirp(results: dict[str, object], delivered: Delivered, chirp: Chirp, at_once: bool, now: float) -> str:
    """Returns the problem, if any. What was not delivered is tried again at the next tick."""
    try:
        _claim_names(results, delivered, chirp)
    except ChirpError as error:
        return str(error)
    if delivered.refreshed is None or not 0 <= now - delivered.refreshed < _REFRESH_SECONDS:
        delivered.refreshed, delivered.delayed = now, {}
    stuck = bool(results.get("Stuck"))
    changed = _changed(results, delivered.delayed)
    # The starter can lose a delayed update, and a newer one shows the startd only the latest. So a standing verdict
    # goes out every time.
    delayed = [name for name in results if name in changed or (stuck and name in _VERDICT)]
    delivered.refusal = ""
    try:
        for name in _in_safe_order([name for name in delayed if not name.startswith("Node")], stuck):
            if chirp.set_delayed(RESULT_PREFIX + name, results[name]):
                delivered.delayed[name] = old_syntax(results[name])
            elif not delivered.refusal:  # the rest still go out: a job that has used up the names must be held too
                delivered.refusal = f"The starter refuses the delayed chirp update of {RESULT_PREFIX}{name}"
        urgent = _in_safe_order(_immediate(results, delivered, stuck), stuck) if at_once else []
        if not send_now(chirp, results, tuple(urgent), delivered):
            delivered.refusal = "The starter refuses immediate chirp updates, which WantRemoteUpdates asks for"
    except ChirpError as error:
        return str(error)
    return delivered.refusal


def send_now(chirp: Chirp, results: dict[str, object], names: tuple[str, ...], delivered: Delivered) -> bool:
    """Sends these at once, in this order. Returns whether the access point has taken them all."""
    for name in names:
        before, text = delivered.immediate.get(name), old_syntax(results[name])
        # A slow schedd takes an update after we have stopped waiting, and would log it a second time.
        if before != text and not (before == _UNANSWERED and chirp.get(RESULT_PREFIX + name) == text):
            delivered.immediate[name] = _UNANSWERED
            if not chirp.set_now(RESULT_PREFIX + name, results[name]):
                delivered.immediate[name] = ""
                return False
        delivered.immediate[name] = text
    return True


def _claim_names(results: dict[str, object], delivered: Delivered, chirp: Chirp) -> None:
    """A job has 100 names, first come, first served. Those that a hold needs go out last, so they are claimed first."""
    if delivered.refreshed is None:
        for name in (name for name in _GUARDS if name in results):
            chirp.set_delayed(RESULT_PREFIX + name, None)


def _immediate(results: dict[str, object], delivered: Delivered, stuck: bool) -> list[str]:
    """Returns the names to send at once. Each costs the schedd a transaction, so few results are."""
    was_stuck = delivered.immediate.get("Stuck", "false") != "false"
    changed = _changed(results, delivered.immediate)
    verdict = AT_ONCE if stuck or was_stuck else ()
    withdrawn = [name for name in ("QuietSince", "DueAt") if name in delivered.immediate and results.get(name) is None]
    return [name for name in changed if name.startswith("Node") or name in verdict or name in withdrawn]


def _in_safe_order(names: list[str], stuck: bool) -> list[str]:
    """Returns the names so that a verdict is given after its reason, and withdrawn before it."""
    return names if stuck or "Current" in names else sorted(names, key=lambda name: name != "Stuck")
