"""`doctor` on whether anything ticks this machine's jobs, and does so without harm."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from ...condor.ad import Ad
from ...condor.site import read_site, site_path
from ...start.sweep.config import CONTAINER_ATTRIBUTES, RUN_ATTRIBUTES, ToolError, read_config
from ...start.sweep.guards import unanswered
from ...start.sweep.outcome import WORDS, Outcome
from ...text import duration
from . import closed_hook, machine, programs, routes, sweep_watch
from .diagnosis import FAILURE, INSTALL, OK, WARNING, Diagnosis
from .hook_trial import may_access, starter_objection, trial_objection
from .root_code import root_objection

_LONG_INTERVAL = 900
_HARMLESS = (Outcome.TICKED, Outcome.UNWATCHED, Outcome.NOT_RUNNING)


def check_route() -> Iterator[Diagnosis]:
    hook_is_safe = routes.hook_is_safe()
    for name in [] if hook_is_safe else routes.knobs_with_our_hook():
        place = machine.origin(name)
        cure = f"{INSTALL} It switches to the sweep." if "99-watchdog" in place else f"Remove that line. {INSTALL}"
        yield Diagnosis(FAILURE, f"{routes.HOOK_HARM}, and {name} in {place} gives it ours.", cure)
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
        yield Diagnosis(FAILURE, text, INSTALL)
    for path in dict.fromkeys(map(machine.knob, routes.knobs_with_our_hook())):
        yield from _hook_is_closed(Path(path))
    if machine.knob("HasWatchdog") and "haswatchdog" not in map(str.lower, machine.words("STARTD_ATTRS", "STARTD")):
        yield Diagnosis(
            WARNING, "HasWatchdog is not advertised.", "Write STARTD_ATTRS = $(STARTD_ATTRS) ... everywhere."
        )


def _keyword() -> Iterator[Diagnosis]:
    name, keyword = machine.keyword_in_effect()
    if keyword.upper() == machine.KEYWORD:
        yield Diagnosis(OK, f"The hook keyword is {keyword}, by {name}.")
    elif keyword:
        text = f"The hook keyword is {keyword}, by {name} in {machine.origin(name)}, so our hook does not run."
        yield Diagnosis(FAILURE, text, f"{INSTALL} It keeps the hooks of {keyword} working.")
    else:
        yield Diagnosis(FAILURE, "No hook keyword is set, so our hook does not run.", INSTALL)


def _hook(path: str) -> Iterator[Diagnosis]:
    if not path:
        yield Diagnosis(FAILURE, f"{machine.HOOK_KNOB} is not set.", INSTALL)
    elif objection := starter_objection(Path(path)) or trial_objection(Path(path)):
        yield Diagnosis(FAILURE, objection[0] + ".", objection[1])
    else:
        yield Diagnosis(OK, f"{path} ran a real tick as {'this' if os.geteuid() else 'an unprivileged'} user.")


def _hook_is_closed(hook: Path) -> Iterator[Diagnosis]:
    if starter_objection(hook) or not may_access(hook, os.X_OK):
        return
    installed = programs.installed(programs.HOOK)
    if objection := root_objection(hook, hook.resolve() in (installed, closed_hook.closed_path(installed))):
        yield Diagnosis(FAILURE, objection[0] + ".", objection[1])
    if closed_hook.is_open(hook):
        yield Diagnosis(FAILURE, f"{hook} is open: {closed_hook.OPEN_HOOK}.", INSTALL)
    elif closed_hook.has_stale_python(hook):
        yield Diagnosis(WARNING, "Python has been upgraded, and the hook still has a copy of the earlier one.", INSTALL)
    else:
        yield Diagnosis(OK, "Jobs cannot look into the hook.")


def _sweep_program() -> Iterator[Diagnosis]:
    if not routes.master_runs_sweep():
        return
    sweep = Path(machine.knob(machine.SWEEP_KNOB, "MASTER"))
    if objection := root_objection(sweep, sweep.resolve() == programs.installed(programs.SWEEP).resolve()):
        yield Diagnosis(FAILURE, objection[0] + ".", objection[1])
    elif (hook := sweep.resolve().with_name(programs.HOOK)).exists():
        yield from _hook(str(hook))  # it loads what a forked tick may have to


def _sweep_rounds() -> Iterator[Diagnosis]:
    latest, see_log = sweep_watch.latest_round(), f"See {sweep_watch.log_path()}"
    if (trouble := sweep_watch.trouble(latest)) or latest is None:
        restart = "`condor_restart -daemon WATCHDOG`" if routes.master_runs_sweep() else "a restart of the startd"
        cure = f"{see_log} and the MasterLog. Start HTCondor if it is down, or try `condor_reconfig` and {restart}."
        yield Diagnosis(FAILURE, f"The sweep ticks no job: {trouble}.", cure)
        return
    counts = {outcome: latest.outcomes.get(outcome.name, 0) for outcome in Outcome}
    jobs = f"{counts[Outcome.TICKED]} watched of {sum(latest.outcomes.values())} running jobs"
    yield Diagnosis(OK, f"The sweep is alive as pid {latest.pid}, and ticks {jobs}.")
    for outcome, count in counts.items():
        if count and outcome not in _HARMLESS:
            level = FAILURE if outcome == Outcome.USER_DENIED else WARNING
            text = f"A job {WORDS[outcome]}" + (f", and so for {count - 1} more." if count > 1 else ".")
            yield Diagnosis(level, text, f"{see_log} for the jobs.")


def _sweep_config() -> Iterator[Diagnosis]:
    try:
        config = read_config()
    except ToolError as error:
        yield Diagnosis(FAILURE, f"The sweep cannot read its configuration: {error}.", "Correct the configuration.")
        return
    if lacking := " ".join(config.lacks(RUN_ATTRIBUTES + CONTAINER_ATTRIBUTES)):
        text = f"STARTD_JOB_ATTRS in {machine.origin('STARTD_JOB_ATTRS', 'STARTD')} lacks {lacking}."
        yield Diagnosis(FAILURE, text, "Write STARTD_JOB_ATTRS = $(STARTD_JOB_ATTRS) ... everywhere.")
    yield from (Diagnosis(WARNING, f"{mistake}.", "Correct that line.") for mistake in config.mistakes)
    site = read_site(site_path(), Ad())
    for key, names in unanswered(site, config.job_attributes).items():
        text = f"{site.place(key)}: {key} counts as false, since the startd does not tell the sweep {names[0]}."
        yield Diagnosis(WARNING, text, f"Set STARTD_JOB_ATTRS = $(STARTD_JOB_ATTRS) {' '.join(names)}")
    if site.next_hook:
        text = f"{site.place('NextHook')}: the sweep runs no NextHook."
        yield Diagnosis(WARNING, text, "Make it the update hook of the site's own keyword, and remove that line.")
    yield _delay("sweep", "WATCHDOG_INTERVAL", config.interval)


def _delay(route: str, knob: str, sweep_interval: float) -> Diagnosis:
    """Two ticks to see a hang whole, and one of the starter's updates to pass the verdict on."""
    update = machine.number("STARTER_UPDATE_INTERVAL", 300)
    if update is None:
        return Diagnosis(WARNING, "STARTER_UPDATE_INTERVAL is no number.", "Set it to 300.")
    tick = sweep_interval or update
    delay = duration(2 * tick + update)
    text = f"The {route} runs every {duration(tick)}, so a verdict comes up to {delay} after its timeout."
    if update > _LONG_INTERVAL:
        return Diagnosis(WARNING, text, "Set STARTER_UPDATE_INTERVAL = 300.")
    return Diagnosis(WARNING, text, f"Set {knob} = 60.") if tick > _LONG_INTERVAL else Diagnosis(OK, text)
