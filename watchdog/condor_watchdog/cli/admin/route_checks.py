"""`doctor` on whether anything ticks this machine's jobs, and does so without harm."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ... import __version__
from ...condor.ad import Ad
from ...condor.site import read_site, site_path
from ...sweep.config import CONTAINER_ATTRIBUTES, RUN_ATTRIBUTES, ToolError, read_config
from ...sweep.guards import unanswered
from ...sweep.journal import sweep_trouble
from ...sweep.scheduler import WORDS, TickOutcome
from ...text import duration
from . import closed_hook, machine, routes
from .program_checks import may_access, root_objection, starter_objection, trial_objection

OK, WARNING, FAILURE = "ok", "warning", "FAILED"
INSTALL = "Run `condor_watchdog install` as root."
_LONG_INTERVAL = 900
_HARMLESS = (TickOutcome.TICKED, TickOutcome.UNWATCHED, TickOutcome.NOT_RUNNING)


class CheckResult(NamedTuple):
    level: str
    text: str
    cure: str = ""


def check_route() -> Iterator[CheckResult]:
    hook_is_safe = routes.hook_is_safe()
    for name in [] if hook_is_safe else routes.knobs_with_our_hook():
        place = machine.origin(name)
        cure = f"{INSTALL} It switches to the sweep." if "99-watchdog" in place else f"Remove that line. {INSTALL}"
        yield CheckResult(FAILURE, f"{routes.HOOK_HARM}, and {name} in {place} gives it ours.", cure)
    if routes.master_runs_sweep() or routes.startd_runs_sweep():
        yield from _sweep_program()
        yield from _sweep_rounds()
        yield from _sweep_config()
    elif hook_is_safe:
        yield from _keyword()
        yield from _hook(machine.knob(machine.HOOK_KNOB))
        yield _delay("hook", "STARTER_UPDATE_INTERVAL", 0)
    else:
        text = f"DAEMON_LIST in {machine.origin('DAEMON_LIST', 'MASTER')} lacks WATCHDOG, so the sweep does not run."
        yield CheckResult(FAILURE, text, INSTALL)
    for path in dict.fromkeys(map(machine.knob, routes.knobs_with_our_hook())):
        yield from _hook_is_closed(Path(path))
    if machine.knob("HasWatchdog") and "haswatchdog" not in map(str.lower, machine.words("STARTD_ATTRS", "STARTD")):
        yield CheckResult(
            WARNING, "HasWatchdog is not advertised.", "Write STARTD_ATTRS = $(STARTD_ATTRS) ... everywhere."
        )


def _keyword() -> Iterator[CheckResult]:
    name, keyword = machine.keyword_in_effect()
    if keyword.upper() == machine.KEYWORD:
        yield CheckResult(OK, f"The hook keyword is {keyword}, by {name}.")
    elif keyword:
        text = f"The hook keyword is {keyword}, by {name} in {machine.origin(name)}, so our hook does not run."
        yield CheckResult(FAILURE, text, f"{INSTALL} It keeps the hooks of {keyword} working.")
    else:
        yield CheckResult(FAILURE, "No hook keyword is set, so our hook does not run.", INSTALL)


def _hook(path: str) -> Iterator[CheckResult]:
    if not path:
        yield CheckResult(FAILURE, f"{machine.HOOK_KNOB} is not set.", INSTALL)
    elif objection := starter_objection(Path(path)) or trial_objection(Path(path)):
        yield CheckResult(FAILURE, objection[0] + ".", objection[1])
    else:
        yield CheckResult(OK, f"{path} ran a real tick as {'this' if os.geteuid() else 'an unprivileged'} user.")


def _hook_is_closed(hook: Path) -> Iterator[CheckResult]:
    if starter_objection(hook) or not may_access(hook, os.X_OK):
        return
    installed = routes.installed(routes.HOOK)
    if objection := root_objection(hook, hook.resolve() in (installed, closed_hook.closed_path(installed))):
        yield CheckResult(FAILURE, objection[0] + ".", objection[1])
    if closed_hook.is_open(hook):
        yield CheckResult(FAILURE, f"{hook} is open: {closed_hook.OPEN_HOOK}.", INSTALL)
    elif closed_hook.has_stale_python(hook):
        yield CheckResult(
            WARNING, "Python has been upgraded, and the hook still has a copy of the earlier one.", INSTALL
        )
    else:
        yield CheckResult(OK, "Jobs cannot look into the hook.")


def _sweep_program() -> Iterator[CheckResult]:
    if not routes.master_runs_sweep():
        return
    sweep = Path(machine.knob(machine.SWEEP_KNOB, "MASTER"))
    if objection := root_objection(sweep, sweep.resolve() == routes.installed(routes.SWEEP).resolve()):
        yield CheckResult(FAILURE, objection[0] + ".", objection[1])
    elif (hook := sweep.resolve().with_name(routes.HOOK)).exists():
        yield from _hook(str(hook))  # it loads what a forked tick may have to


def _sweep_rounds() -> Iterator[CheckResult]:
    latest, see_log = routes.latest_round(), f"See {routes.log_path()}"
    if (trouble := sweep_trouble(latest)) or latest is None:
        off_and_on = "`condor_off -daemon WATCHDOG; condor_on -daemon WATCHDOG`"
        restart = off_and_on if routes.master_runs_sweep() else "a restart of the startd"
        cure = f"{see_log} and the MasterLog. Start HTCondor if it is down, or try `condor_reconfig` and {restart}."
        yield CheckResult(FAILURE, f"The sweep ticks no job: {trouble}.", cure)
        return
    counts = {outcome: latest.outcomes.get(outcome.name, 0) for outcome in TickOutcome}
    jobs = f"{counts[TickOutcome.TICKED]} watched of {sum(latest.outcomes.values())} running jobs"
    yield CheckResult(OK, f"The sweep is alive as pid {latest.pid}, and ticks {jobs}.")
    if latest.release != __version__:
        yield CheckResult(
            FAILURE, "The sweep still runs the code of another release.", "Run `condor_watchdog install`."
        )
    for outcome, count in counts.items():
        if count and outcome not in _HARMLESS:
            level = FAILURE if outcome == TickOutcome.USER_DENIED else WARNING
            text = f"A job {WORDS[outcome]}" + (f", and so for {count - 1} more." if count > 1 else ".")
            yield CheckResult(level, text, f"{see_log} for the jobs.")


def _sweep_config() -> Iterator[CheckResult]:
    try:
        config = read_config()
    except ToolError as error:
        yield CheckResult(FAILURE, f"The sweep cannot read its configuration: {error}.", "Correct the configuration.")
        return
    if lacking := " ".join(config.lacks(RUN_ATTRIBUTES + CONTAINER_ATTRIBUTES)):
        text = f"STARTD_JOB_ATTRS in {machine.origin('STARTD_JOB_ATTRS', 'STARTD')} lacks {lacking}."
        yield CheckResult(FAILURE, text, "Write STARTD_JOB_ATTRS = $(STARTD_JOB_ATTRS) ... everywhere.")
    site = read_site(site_path(), Ad())
    for key, names in unanswered(site, config.job_attributes).items():
        text = f"{site.place(key)}: {key} counts as false, since the startd does not tell the sweep {names[0]}."
        yield CheckResult(WARNING, text, f"Set STARTD_JOB_ATTRS = $(STARTD_JOB_ATTRS) {' '.join(names)}")
    if site.next_hook:
        text = f"{site.place('NextHook')}: the sweep runs no NextHook."
        yield CheckResult(WARNING, text, "Make it the update hook of the site's own keyword, and remove that line.")
    yield _delay("sweep", "WATCHDOG_INTERVAL", config.interval)


def _delay(route: str, knob: str, sweep_interval: float) -> CheckResult:
    """Returns how late a verdict can be: two ticks to see a hang whole, and a starter's update to pass it on."""
    update = machine.number("STARTER_UPDATE_INTERVAL", 300)
    if update is None:
        return CheckResult(WARNING, "STARTER_UPDATE_INTERVAL is no number.", "Set it to 300.")
    tick = sweep_interval or update
    delay = duration(2 * tick + update)
    text = f"The {route} runs every {duration(tick)}, so a verdict comes up to {delay} after its timeout."
    if update > _LONG_INTERVAL:
        return CheckResult(WARNING, text, "Set STARTER_UPDATE_INTERVAL = 300.")
    return CheckResult(WARNING, text, f"Set {knob} = 60.") if tick > _LONG_INTERVAL else CheckResult(OK, text)
