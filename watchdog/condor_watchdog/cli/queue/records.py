"""A job's ad as plain values, from a tool's JSON, and what its attributes say of its runs."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from ...condor.job import RESULT_PREFIX
from ...rules import RULES
from .. import bindings

Record = dict[str, Any]  # what is undefined is absent or None

IDLE, RUNNING, REMOVED, COMPLETED, HELD, TRANSFERRING, SUSPENDED = range(1, 8)
# The JobCurrentStartDate inside `Current` and `Stuck`. Results outlive their run, and only these say whose they are.
RESULTS_RUN, VERDICT_RUN = "results' run", "verdict's run"
_GUARDS = {RESULT_PREFIX + "Current": RESULTS_RUN, RESULT_PREFIX + "Stuck": VERDICT_RUN}
_RUN = re.compile(r"JobCurrentStartDate == (\d{1,12})")
STARTD_HOLD = 21
_POLICY_HOLDS = (3, STARTD_HOLD, 26)  # the others are the job's and the system's
_POINTER = re.compile(r"^Error from \S+: |\. Held by the watchdog\b.*")
_CODES = {rule.code for rule in RULES.values()}


class RecordReader:
    """Reads ads into records. Each attribute gets the spelling that was asked for, and the others are left out."""

    def __init__(self, attributes: Iterable[str]) -> None:
        self.attributes = list(attributes)
        self._spelling = {name.lower(): name for name in self.attributes}

    def from_ad(self, ad: Any) -> Record:
        record: Record = {}
        for key in ad:
            if name := self._spelling.get(key.lower()):
                record[name] = _evaluate(ad, key)
                if name in _GUARDS and (run := _RUN.search(str(ad.lookup(key)))):
                    record[_GUARDS[name]] = int(run[1])
        return record

    def from_json(self, line: str) -> Record:
        """Returns the record of a job that has left the queue, whose guards are therefore false."""
        record: Record = {}
        for key, value in _DECODER.raw_decode(line)[0].items():
            name = self._spelling.get(key.lower(), key)
            if type(value) is str and value.startswith("/Expr("):
                if name in _GUARDS and (run := _RUN.search(value)):
                    record[_GUARDS[name]] = int(run[1])
                value = _text_of(value[6:-2]) if value.startswith("/Expr(substr(") else None
            record[name] = None if type(value) in (list, dict) else value
        return record


_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


def parse_ad(text: str) -> Any:
    """Returns the ClassAd of a tool's JSON, in which expressions can be evaluated."""
    classad2 = bindings.classads()
    ad = classad2.ClassAd()
    for name, value in _DECODER.raw_decode(text)[0].items():
        is_expression = type(value) is str and value.startswith("/Expr(")
        with suppress(Exception):  # each release of the bindings has a type of its own for what it cannot take
            if value is not None and type(value) not in (list, dict):
                ad[name] = classad2.ExprTree(value[6:-2]) if is_expression else value
    return ad


def _evaluate(ad: Any, name: str) -> object:
    try:
        value = ad.eval(name)
    except (ValueError, RuntimeError):
        return None
    is_plain = type(value) in (str, bool, int) or (type(value) is float and abs(value) < float("inf"))
    return value if is_plain else None


def _text_of(expression: str) -> object:
    """Returns the text of an expression, as which text that ends in a backslash is published."""
    import classad2

    try:
        return _evaluate(classad2.ClassAd(f"[Text = {expression}]"), "Text")
    except Exception:  # each release of the bindings has a type of its own for this
        return None


def number(record: Record, name: str) -> float:
    """Returns an attribute if it is a sensible count or time, and else 0: a job can publish anything."""
    value = record.get(name)
    return value if isinstance(value, (int, float)) and 0 < value < 1e12 else 0


def text(record: Record, name: str) -> str:
    value = record.get(name)
    return value if isinstance(value, str) else ""


def is_of_last_run(record: Record) -> bool:
    """Returns whether the results are the last run's. Under the sweep a short run leaves those of the one before."""
    runs = record.get(RESULTS_RUN), record.get(VERDICT_RUN)
    return runs == (None, None) or record.get("JobCurrentStartDate", 0) in runs


def was_held_for_verdict(record: Record, prefix: str = "") -> bool:
    """Returns whether the hold was ours.

    `prefix` is "Last" for the hold that the job was last released or removed from.
    """
    if record.get(prefix + "HoldReasonCode") not in _POLICY_HOLDS:
        return False
    reason = text(record, prefix + "HoldReason")
    if record.get(prefix + "HoldReasonSubCode") in _CODES or reason == record.get(RESULT_PREFIX + "Reason"):
        return True
    if RESULT_PREFIX + "Ended" in reason:  # the record of a job that release 1.2 held at its exit
        return True
    has_verdict = record.get(RESULT_PREFIX + "State") is not None and record.get(RESULT_PREFIX + "Episodes") != 0
    # HTCondor's own reason quotes the whole policy, of which another part may have fired.
    return not prefix and RESULT_PREFIX + "Stuck" in reason and has_verdict


def without_pointer(hold_reason: str) -> str:
    """Returns the verdict's reason within a hold's."""
    return _POINTER.sub("", hold_reason)


def ended_well(record: Record) -> bool:
    return record.get("JobStatus") == COMPLETED and record.get("ExitCode") == 0 and not record.get("ExitBySignal")


def host_of(record: Record) -> str:
    """Returns the startd's name, without the slot's."""
    return (text(record, "RemoteHost") or text(record, "LastRemoteHost")).split("@", 1)[-1]
