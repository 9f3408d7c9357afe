"""`condor_watchdog doctor`: what can silently go wrong on this machine, each with its cure."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from ...condor.ad import Ad
from ...condor.site import read_site, site_path
from ...engine.options import read_options
from ...settings.common import ACTION
from ...text import duration
from ..terminal import show_item
from . import machine, releases
from .hook_trial import may_access, starter_objection, trial_objection

OK, WARNING, FAILURE = "ok", "warning", "FAILED"
_COLOURS = {OK: "green", WARNING: "yellow", FAILURE: "red"}
_INSTALL = "Run `condor_watchdog install` as root."
_YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
_LONG_INTERVAL = 900


class Diagnosis(NamedTuple):
    level: str
    text: str
    cure: str = ""


def main(_: argparse.Namespace) -> int:
    roles = machine.roles()
    checks = []
    if "execute" in roles or machine.knob(machine.HOOK_KNOB) or not roles:
        checks += [_keyword, _hook, _release, _chirp, _site_file, _yama, _intervals]
    if "access" in roles:
        checks.append(_access_point)
    failed = False
    for diagnosis in (diagnosis for check in checks for diagnosis in check()):
        show_item(f"{diagnosis.level:9}", diagnosis.text, _COLOURS[diagnosis.level])
        if diagnosis.cure:
            show_item(" " * 9, f"Cure: {diagnosis.cure}")
        failed |= diagnosis.level == FAILURE
    return int(failed)


def _keyword() -> Iterator[Diagnosis]:
    name, keyword = machine.keyword_in_effect()
    if keyword.upper() == machine.KEYWORD:
        yield Diagnosis(OK, f"The hook keyword is {keyword}, by {name}.")
        if "haswatchdog" not in map(str.lower, machine.words("STARTD_ATTRS", "STARTD")):
            yield Diagnosis(
                WARNING, "HasWatchdog is not advertised.", "Write STARTD_ATTRS = $(STARTD_ATTRS) ... everywhere."
            )
    elif keyword:
        text = f"The hook keyword is {keyword}, by {name} in {machine.origin(name)}, so our hook does not run."
        yield Diagnosis(FAILURE, text, f"{_INSTALL} It keeps the hooks of {keyword} working.")
    else:
        yield Diagnosis(FAILURE, "No hook keyword is set, so our hook does not run.", _INSTALL)


def _hook() -> Iterator[Diagnosis]:
    path = machine.knob(machine.HOOK_KNOB)
    if not path:
        yield Diagnosis(FAILURE, f"{machine.HOOK_KNOB} is not set.", _INSTALL)
    elif objection := starter_objection(Path(path)) or trial_objection(Path(path)):
        yield Diagnosis(FAILURE, objection[0] + ".", objection[1])
    else:
        yield Diagnosis(OK, f"{path} ran a real tick as {'this' if os.geteuid() else 'an unprivileged'} user.")


def _release() -> Iterator[Diagnosis]:
    if releases.hook_stops_jobs():
        text = "With an update hook and the procd, the starter of this HTCondor release starts no job."
        yield Diagnosis(FAILURE, text, "Set STARTER.USE_PROCD = false, as our config file does, or upgrade HTCondor.")
    if releases.hook_costs_cgroups():
        yield Diagnosis(WARNING, releases.LOST_CGROUPS, releases.LOST_CGROUPS_CURE)


def _chirp() -> Iterator[Diagnosis]:
    diagnoses = [
        Diagnosis(FAILURE, f"{name} is false, so no result reaches a job's ad.", f"Set {name} = true.")
        for name in ("ENABLE_CHIRP", "ENABLE_CHIRP_DELAYED")
        if machine.is_off(name)
    ]
    if machine.is_off("ENABLE_CHIRP_UPDATES"):
        text = "ENABLE_CHIRP_UPDATES is false, so parallel jobs cannot be judged."
        diagnoses.append(Diagnosis(WARNING, text, "Set ENABLE_CHIRP_UPDATES = true."))
    yield from [*diagnoses, *_chirp_prefix("STARTER")] or [Diagnosis(OK, "Chirp takes the ChirpWatchdog attributes.")]


def _chirp_prefix(daemon: str) -> Iterator[Diagnosis]:
    name = "CHIRP_DELAYED_UPDATE_PREFIX"
    if not any(fnmatchcase("chirpwatchdogstuck", prefix.lower()) for prefix in machine.words(name, daemon)):
        text = f"{name} does not let ChirpWatchdog attributes through the {daemon.lower()}."
        yield Diagnosis(FAILURE, text, f"Set {name} = $({name}) ChirpWatchdog*")


def _site_file() -> Iterator[Diagnosis]:
    path = Path(site_path())
    job = Ad.parse(b"Watchdog = true\nRequestCpus = 1\nRequestMemory = 1024\nNumJobStarts = 0")
    site = read_site(str(path), job)
    mistakes = read_options(job, site, every_default=True).all_problems
    diagnoses = [Diagnosis(WARNING, f"{mistake}.", "Correct that line.") for mistake in mistakes]
    if path.exists() and not may_access(path, os.R_OK):
        diagnoses.append(Diagnosis(WARNING, f"Jobs' users cannot read {path}.", f"chmod a+r {path}"))
    if site.next_hook and not may_access(Path(site.next_hook), os.X_OK):
        text = f"Jobs' users cannot run NextHook, {site.next_hook}."
        diagnoses.append(Diagnosis(WARNING, text, f"Make it executable, or correct {site.place('NextHook')}."))
    yield from diagnoses or [
        Diagnosis(OK, f"The site file {path} is {'sound' if path.exists() else 'absent, which is fine'}.")
    ]


def _yama() -> Iterator[Diagnosis]:
    scope = _YAMA.read_text().strip() if _YAMA.exists() else "0"
    if scope == "0":
        yield Diagnosis(OK, "Yama does not hide system calls.")
    else:
        text = f"Yama's ptrace_scope is {scope}: reasons are less exact, and WatchdogLoopTimeout cannot be judged."
        yield Diagnosis(WARNING, text, "sysctl kernel.yama.ptrace_scope=0, if the site's security policy allows.")


def _intervals() -> Iterator[Diagnosis]:
    text = machine.knob("STARTER_UPDATE_INTERVAL") or "300"
    try:
        seconds = float(str(Ad().evaluate(text)))
    except ValueError:
        yield Diagnosis(WARNING, f"STARTER_UPDATE_INTERVAL = {text} is no number.", "Set it to 300.")
        return
    delay = (
        f"The hook runs every {duration(seconds)}, so a verdict comes up to {duration(3 * seconds)} after its timeout."
    )
    yield (
        Diagnosis(WARNING, delay, "Set STARTER_UPDATE_INTERVAL = 300.")
        if seconds > _LONG_INTERVAL
        else Diagnosis(OK, delay)
    )


def _access_point() -> Iterator[Diagnosis]:
    lists = ("SYSTEM_PERIODIC_HOLD_NAMES", "SYSTEM_PERIODIC_RELEASE_NAMES", "SUBMIT_REQUIREMENT_NAMES")
    marks = dict.fromkeys([*lists, "JOB_TRANSFORM_NAMES"], "watchdog") | {"EXTENDED_SUBMIT_COMMANDS": ACTION.name}
    lacking = [name for name, mark in marks.items() if mark.lower() not in machine.knob(name, "SCHEDD").lower()]
    if len(lacking) == len(marks):
        yield Diagnosis(WARNING, "This access point has no WatchdogAction, and settings need their +.", _INSTALL)
    elif not lacking:
        yield Diagnosis(OK, "This access point has the submit commands and WatchdogAction.")
    for name in lacking if len(lacking) < len(marks) else []:
        yield Diagnosis(WARNING, f"{machine.origin(name)} replaces our part of {name}.", f"Add $({name}) to it there.")
    if machine.knob("PERIODIC_EXPR_INTERVAL", "SHADOW") == "0":
        yield Diagnosis(WARNING, "PERIODIC_EXPR_INTERVAL is 0, so no policy acts on a verdict.", "Set it to 60.")
    yield from _chirp_prefix("SHADOW")
