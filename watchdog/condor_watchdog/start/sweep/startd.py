"""Asks the startd which jobs are running. Their submitters chose most of what it answers."""

from __future__ import annotations

import json
import os
import time
from typing import NamedTuple

from ...text import cause
from .config import Config, ToolError, run_tool

OWN_ATTRIBUTES = ("Name", "Activity", "GlobalJobId", "RemoteUser", "JobUniverse")
# Not a job that is being ended, whose verdict must outlive it.
_RUNNING = 'member(Activity, {"Busy", "Suspended", "Retiring"})'


class Slot(NamedTuple):
    name: str  # as its starter's command line has it
    job: str
    pid: int  # a mere claim, since a submitter can write JobPid; 0 until the starter has reported one
    asked: float  # in seconds since the boot
    attributes: dict[str, object]  # by lower-case name


def running_slots(config: Config) -> list[Slot]:
    try:
        with open(config.address_file, "rb") as file:
            address = os.fsdecode(file.readline(4096)).strip()
    except OSError as error:
        raise ToolError(f"the startd is not running: {config.address_file}: {cause(error)}") from None
    if not address.startswith("<") or "\0" in address:
        raise ToolError(f"{config.address_file} holds no address")
    asked = time.clock_gettime(time.CLOCK_BOOTTIME)
    names = ",".join([*OWN_ATTRIBUTES, *config.job_attributes])
    # JSON, since the other formats print a newline in a string as it is, which would let a job forge a slot.
    question = ["-direct", address, "-json", "-attributes", names, "-constraint", _RUNNING]
    return parse_slots(run_tool([os.path.join(config.tools, "condor_status"), *question]), asked)


def parse_slots(answer: str, asked: float) -> list[Slot]:
    """Ad by ad, so that one that cannot be read costs no other job its tick."""
    slots = []
    for text in answer.strip().removeprefix("[").removesuffix("]").split("\n,\n"):
        try:
            attributes = {name.lower(): value for name, value in json.loads(text, strict=False).items()}
        except (ValueError, RecursionError, AttributeError):
            continue
        name, pid = attributes.get("name"), attributes.get("jobpid")
        if isinstance(name, str):
            pid = pid if type(pid) is int and 0 < pid < 2**31 else 0
            slots.append(Slot(name.partition("@")[0], str(attributes.get("globaljobid"))[:200], pid, asked, attributes))
    return slots
