"""`condor_watchdog doctor`: what can silently go wrong on this machine, each with its cure."""

from __future__ import annotations

import argparse
import os
import time
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from ... import limits
from ...condor.ad import Ad
from ...condor.site import read_site, site_path
from ...linux.procfs import Proc
from ...settings.common import ACTION, WATCHDOG
from ...tick.attributes import NAMES
from ...tick.options import read_options
from ..bindings import classads
from ..queue.schedd import Schedd
from ..terminal import CommandError, show_item
from . import config_trial, daemons, machine
from .knob_checks import mistyped_knobs
from .program_checks import may_access, site_objection
from .route_checks import FAILURE, INSTALL, OK, WARNING, CheckResult, check_route
from .routes import startd_runs_sweep

_COLOURS = {OK: "green", WARNING: "yellow", FAILURE: "red"}
_PERF = Path("/proc/sys/kernel/perf_event_paranoid")
_WITHOUT = {
    "ENABLE_CHIRP_IO": "no copy of a stuck job's work comes home",
    "ENABLE_CHIRP_UPDATES": "no job is warned, and parallel jobs cannot be judged",
}
_OUR_CHIRP_NAMES, _DEFAULT_CHIRP_NAMES = len(NAMES), 100


def main(_: argparse.Namespace) -> int:
    roles = machine.roles()
    checks = [_htcondor, _knobs]
    if "execute" in roles or machine.knob("WATCHDOG_SWEEPS") or machine.knob("HasWatchdog") or not roles:
        checks += [check_route, _chirp, _site_file, _gpus, _node, _yama, _perf]
    if "access" in roles:
        checks += [_access_point, _query]
    failed = False
    for result in (result for check in checks for result in check()):
        show_item(f"{result.level:9}", result.text, _COLOURS[result.level])
        if result.cure:
            show_item(" " * 9, f"Cure: {result.cure}")
        failed |= result.level == FAILURE
    return int(failed)


def _htcondor() -> Iterator[CheckResult]:
    if too_old := machine.why_unsupported():
        yield CheckResult(FAILURE, f"{too_old}.", "Upgrade HTCondor.")
    census = daemons.take_census()
    for name, silence in census.silent.items():
        yield CheckResult(FAILURE, f"The {name.lower()} does not answer: {silence}.", daemons.cure(name))
    if census.answering:
        yield CheckResult(OK, f"These daemons answer: {', '.join(census.answering).lower()}.")
    elif not census.silent:
        yield CheckResult(WARNING, "HTCondor is not running.", "Start it, and run this again.")
    if objection := config_trial.objection({}, census, []):
        cure = INSTALL if "99-watchdog" in objection[0] else objection[1]
        yield CheckResult(FAILURE, f"At its next start or reconfig {objection[0]}.", cure)


def _knobs() -> Iterator[CheckResult]:
    yield from (CheckResult(WARNING, f"{mistake}.", "Correct that line.") for mistake in mistyped_knobs())


def _chirp() -> Iterator[CheckResult]:
    results = [
        CheckResult(FAILURE, f"{name} is false, so no result reaches a job's ad.", f"Set {name} = true.")
        for name in ("ENABLE_CHIRP", "ENABLE_CHIRP_DELAYED")
        if machine.is_off(name)
    ]
    for name in filter(machine.is_off, _WITHOUT):
        results.append(CheckResult(WARNING, f"{name} is false, so {_WITHOUT[name]}.", f"Set {name} = true."))
    results += [*_chirp_prefix("STARTER"), *_chirp_names()]
    yield from results or [CheckResult(OK, "Chirp takes the ChirpWatchdog attributes.")]


def _chirp_names() -> Iterator[CheckResult]:
    name = "CHIRP_DELAYED_UPDATE_MAX_ATTRS"
    most, cure = machine.number(name, _DEFAULT_CHIRP_NAMES), f"Set {name} = {_DEFAULT_CHIRP_NAMES}."
    if most is None or most < _OUR_CHIRP_NAMES:
        text = f"{name} is {machine.knob(name)}, but the watchdog's results need up to {_OUR_CHIRP_NAMES} names."
        yield CheckResult(FAILURE, text, cure)
    elif most < _DEFAULT_CHIRP_NAMES:
        left = f"{most - _OUR_CHIRP_NAMES:g} names for a job's own updates and its probe's"
        yield CheckResult(WARNING, f"{name} is {most:g}, which leaves only {left}.", cure)


def _chirp_prefix(daemon: str) -> Iterator[CheckResult]:
    name = "CHIRP_DELAYED_UPDATE_PREFIX"
    if not any(fnmatchcase("chirpwatchdogstuck", prefix.lower()) for prefix in machine.words(name, daemon)):
        text = f"{name} does not let ChirpWatchdog attributes through the {daemon.lower()}."
        yield CheckResult(FAILURE, text, f"Set {name} = $({name}) ChirpWatchdog*")


def _site_file() -> Iterator[CheckResult]:
    path = Path(site_path())
    job = Ad.parse(b"Watchdog = true\nRequestCpus = 1\nRequestMemory = 1024\nNumJobStarts = 0")
    site = read_site(str(path), job)
    mistakes = read_options(job, site, every_default=True).all_problems
    results = [CheckResult(WARNING, f"{mistake}.", "Correct that line.") for mistake in mistakes]
    if objection := site_objection(path, site.next_hook):
        results.append(CheckResult(FAILURE, f"{objection[0]}.", objection[1]))
    if (switch := site.entries.text(WATCHDOG.name)) and _is_wrong_word(switch):
        text = f"{site.place(WATCHDOG.name)}: Watchdog = {switch} is neither true nor false, so it watches no job."
        results.append(CheckResult(WARNING, text, "Write Watchdog = true, or Watchdog = false."))
    if path.exists() and not may_access(path, os.R_OK):
        results.append(CheckResult(WARNING, f"Jobs' users cannot read {path}.", f"chmod a+r {path}"))
    if site.next_hook and not may_access(Path(site.next_hook), os.X_OK):
        text = f"Jobs' users cannot run NextHook, {site.next_hook}."
        results.append(CheckResult(WARNING, text, f"Make it executable, or correct {site.place('NextHook')}."))
    yield from results or [
        CheckResult(OK, f"The site file {path} is {'sound' if path.exists() else 'absent, which is fine'}.")
    ]


def _is_wrong_word(text: str) -> bool:
    """Returns whether it is a word such as `yes`, which ClassAds take for an attribute. An expression needs a job."""
    word = text.strip('" ').lower()
    return word.isalnum() and word not in ("true", "false", "1", "0")


def _gpus() -> Iterator[CheckResult]:
    slots = machine.slots("TotalGPUs > 0", "DeviceGPUsAverageUsage")
    if not slots:
        return
    lack = "so WatchdogTimeout judges no GPU job"
    if not machine.gpu_monitors():
        yield CheckResult(WARNING, f"This machine has GPUs, and HTCondor does not monitor them, {lack}.", INSTALL)
    elif set(slots) == {"undefined"}:
        cure = "Give it a few minutes after a start. It covers only NVIDIA cards without MIG: see the StartLog."
        yield CheckResult(WARNING, f"HTCondor's GPU monitor gives no figures, {lack}.", cure)
    else:
        yield CheckResult(OK, "HTCondor monitors the GPUs.")


def _node() -> Iterator[CheckResult]:
    if machine.NODE_CRON not in machine.cron_jobs() and not startd_runs_sweep():
        yield CheckResult(WARNING, "STARTD_CRON_JOBLIST lacks WATCHDOG_NODE, so no dead mount is reported.", INSTALL)
    elif not _node_check_answers():
        text = "The node's check gives nothing, so no dead mount is reported, and HasWatchdog may be undefined."
        yield CheckResult(WARNING, text, f"Look for WATCHDOG_NODE in {machine.knob('STARTD_LOG', 'STARTD')}.")
    elif mounts := ", ".join(set(machine.slots("WatchdogHealthy =?= false", "WatchdogDeadMounts"))):
        yield CheckResult(WARNING, f"A stuck job has waited for {mounts}, which does not answer.", "Mend its server.")


def _node_check_answers() -> bool:
    """Its first run after a start or a reconfig takes a moment."""
    deadline = time.monotonic() + limits.TOOL_SECONDS
    while set(machine.slots("true", "WatchdogHealthy")) == {"undefined"}:
        if time.monotonic() > deadline:
            return False
        time.sleep(1)
    return True


def _query() -> Iterator[CheckResult]:
    if "SCHEDD" not in daemons.take_census().answering:
        return
    try:
        Schedd(argparse.Namespace(schedd="", pool="")).queue("ClusterId == 1 && ProcId == 0", ["ClusterId"])
        classads()
    except CommandError as error:
        yield CheckResult(FAILURE, f"`status`, `why` and `spare` fail: {error}.", "They work where `condor_q` does.")
    else:
        yield CheckResult(OK, "The commands can ask the schedd.")


def _yama() -> Iterator[CheckResult]:
    if not (scope := Proc().yama_scope()):
        yield CheckResult(OK, "Yama does not hide system calls.")
    else:
        text = (
            f"Yama's ptrace_scope is {scope}: verdicts have no stacks, all talk is work, and loop and spin are unknown."
        )
        yield CheckResult(WARNING, text, "sysctl kernel.yama.ptrace_scope=0, if the site's security policy allows.")


def _perf() -> Iterator[CheckResult]:
    level = _PERF.read_text().strip() if _PERF.exists() else ""
    if not level:
        yield CheckResult(
            WARNING, "This kernel has no perf events, so spin cannot be judged for MPI jobs.", "Use another."
        )
    elif int(level) > 2:
        text = f"kernel.perf_event_paranoid is {level}, so spin cannot be judged for MPI jobs."
        yield CheckResult(WARNING, text, "sysctl kernel.perf_event_paranoid=2, if the site's security policy allows.")
    else:
        yield CheckResult(OK, "A job's user may sample its threads, as spin needs.")


def _access_point() -> Iterator[CheckResult]:
    lists = [f"SYSTEM_PERIODIC_{policy}_NAMES" for policy in ("HOLD", "REMOVE", "RELEASE")]
    marks = dict.fromkeys([*lists, "SUBMIT_REQUIREMENT_NAMES", "JOB_TRANSFORM_NAMES"], "watchdog")
    marks["EXTENDED_SUBMIT_COMMANDS"] = ACTION.name
    lacking = [name for name, mark in marks.items() if mark.lower() not in machine.knob(name, "SCHEDD").lower()]
    if len(lacking) == len(marks):
        yield CheckResult(WARNING, "This access point has no WatchdogAction, and settings need their +.", INSTALL)
    elif not machine.knob("SYSTEM_PERIODIC_REMOVE_Watchdog", "SCHEDD"):
        yield CheckResult(WARNING, "This access point has an older config file, so a hold loses the output.", INSTALL)
    elif not lacking:
        yield CheckResult(OK, "This access point has the submit commands and WatchdogAction.")
    else:
        for name in lacking:
            text = f"{machine.origin(name)} replaces our part of {name}."
            yield CheckResult(WARNING, text, f"Add $({name}) to it there.")
    if machine.knob("PERIODIC_EXPR_INTERVAL", "SHADOW") == "0":
        yield CheckResult(WARNING, "PERIODIC_EXPR_INTERVAL is 0, so no policy acts on a verdict.", "Set it to 60.")
    yield from _chirp_prefix("SHADOW")
