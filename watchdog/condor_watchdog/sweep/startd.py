"""Asks the startd which jobs are running. Their submitters chose most of what it answers."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from typing import NamedTuple

from .. import limits
from ..text import error_text
from .config import RUN_ATTRIBUTES, Config, TooLarge, ToolError, run_tool
from .journal import open_plain_file

OWN_ATTRIBUTES = ("Name", "Activity", "GlobalJobId", "RemoteUser", "JobUniverse")
_STARTDS_OWN = ("Name", "JobId")
_LONGEST_STRING = 4096
_NO_PLAIN_VALUE = "/Expr(error)/"  # JSON has an expression in this form
# Not a job that is being vacated, whose verdict must outlive it.
_RUNNING = 'member(Activity, {"Busy", "Suspended", "Retiring"})'


class Slot(NamedTuple):
    name: str  # as its starter's command line has it
    job: str
    pid: int  # a mere claim, since a submitter can write JobPid; 0 until the starter has reported one
    asked: float  # in seconds since the boot
    attributes: dict[str, object]  # by lower-case name
    is_told: bool = True  # by the startd. A pilot's may only have been found in /proc


class Startd:
    """The startd cannot be asked for the size of a value without evaluating or printing it, and either can take
    gigabytes. So each answer has a limit, and a job whose values break it is found by halving, and asked for less.
    """

    def __init__(self) -> None:
        self._refusals: dict[tuple[str, object], int] = {}  # by slot and job: how many answers were too large

    def running_slots(self, config: Config) -> list[Slot]:
        everything = (*OWN_ATTRIBUTES, *config.job_attributes)
        if not self._refusals:
            with suppress(TooLarge):
                return _ask(config, everything, _RUNNING, limits.MIB)
        jobs = [(slot.name, slot.attributes.get("jobid")) for slot in _ask(config, _STARTDS_OWN, _RUNNING, limits.MIB)]
        self._refusals = {job: self._refusals[job] for job in jobs if job in self._refusals}
        slots = self._ask_by_halves(config, everything, [job for job in jobs if job not in self._refusals])
        unasked = dict.fromkeys(map(str.lower, everything), _NO_PLAIN_VALUE)
        least = ("Name", "Activity", "GlobalJobId", *RUN_ATTRIBUTES)
        for slot in self._ask_by_halves(config, least, [job for job in jobs if self._refusals.get(job) == 1]):
            slots.append(slot._replace(attributes=unasked | dict.fromkeys(map(str.lower, least)) | slot.attributes))
        return slots

    def _ask_by_halves(self, config: Config, names: tuple[str, ...], jobs: list[tuple[str, object]]) -> list[Slot]:
        if not jobs:
            return []
        among = ", ".join(json.dumps(slot) for slot, _ in jobs)
        constraint = f"{_RUNNING} && member(splitSlotName(Name)[0], {{{among}}})"
        try:
            return _ask(config, names, constraint, limits.SLOT_BYTES * len(jobs))
        except TooLarge:
            if half := len(jobs) // 2:
                return self._ask_by_halves(config, names, jobs[:half]) + self._ask_by_halves(config, names, jobs[half:])
            self._refusals[jobs[0]] = self._refusals.get(jobs[0], 0) + 1
            return []


def ask_gpu_slots(config: Config, names: tuple[str, ...]) -> list[Slot]:
    return _ask(config, ("Name", *names), f"{_RUNNING} && AssignedGPUs =!= undefined", limits.MIB)


def _ask(config: Config, names: tuple[str, ...], constraint: str, most: int) -> list[Slot]:
    asked = time.clock_gettime(time.CLOCK_BOOTTIME)
    # JSON, since the other formats print a newline in a string as it is, which would let a job forge a slot.
    address = read_address(config.address_file)
    question = ["-direct", address, "-json", "-attributes", ",".join(names), "-constraint", constraint]
    return parse_slots(run_tool([os.path.join(config.tools, "condor_status"), *question], most), asked)


def read_address(path: str) -> str:
    try:
        with open(path, "rb", opener=open_plain_file) as file:
            address = os.fsdecode(file.readline(4096)).strip()
    except OSError as error:
        raise ToolError(f"the startd is not running: {path}: {error_text(error)}") from None
    if not address.startswith("<") or "\0" in address:
        raise ToolError(f"{path} holds no address")
    return address


def _plain(value: object) -> object:
    is_plain = len(value) <= _LONGEST_STRING if isinstance(value, str) else not isinstance(value, (list, dict))
    return value if is_plain else _NO_PLAIN_VALUE


def parse_slots(answer: str, asked: float) -> list[Slot]:
    """Returns the slots, read ad by ad, so that one that cannot be read costs no other job its tick."""
    slots = []
    for text in answer.strip().removeprefix("[").removesuffix("]").split("\n,\n"):
        try:
            attributes = {name.lower(): _plain(value) for name, value in json.loads(text, strict=False).items()}
        except (ValueError, RecursionError, AttributeError):
            continue
        name, pid = attributes.get("name"), attributes.get("jobpid")
        if isinstance(name, str):
            pid = pid if type(pid) is int and 0 < pid < 2**31 else 0
            slots.append(Slot(name.partition("@")[0], str(attributes.get("globaljobid"))[:200], pid, asked, attributes))
    return slots
