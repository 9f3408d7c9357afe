"""`condor_watchdog install`: the shipped config, with the programs' real paths and room for the site's own hooks."""

from __future__ import annotations

import argparse
import re
from importlib import resources
from pathlib import Path

from ...condor.ad import Ad
from ...condor.site import read_site, site_path
from ...text import error_text
from ..terminal import CommandError, complain, show
from . import closed_hook, config_trial, daemons, machine, routes
from .activation import activate
from .config_changes import Changes, with_next_hook
from .knob_checks import mistyped_knobs
from .program_checks import root_objection, site_objection, starter_objection, trial_objection

_SWITCH = re.compile(r"(?im)^[# \t]*(WATCHDOG_(?:DEFAULT_\w+|CLOSE_WHEN_SICK|HOLD_STUCK_AFTER|MONITOR_GPUS))[ \t]*=.*$")
_HOOK_IS_CLOSED = "WATCHDOG_HOOK_IS_CLOSED"
_SITE_KEYWORD_KNOB = "WATCHDOG_SITE_KEYWORD"


def main(arguments: argparse.Namespace) -> int:
    if too_old := machine.why_unsupported():
        raise CommandError(f"{too_old}. Nothing was changed.")
    roles = arguments.role or machine.roles()
    if not roles:
        raise CommandError("this machine runs neither a startd nor a schedd; choose with --role execute|access")
    changes, folder, route = Changes(), machine.config_folder(), ""
    if "execute" in roles:
        route = _plan_execute_point(folder / machine.FILE_NAMES["execute"], arguments.via, arguments.dry_run, changes)
    if "access" in roles:
        path = folder / machine.FILE_NAMES["access"]
        changes.write_config(path, _with_chosen_switches(path))
    before = daemons.take_census()
    if silence := before.silent.get("MASTER"):
        raise CommandError(f"the master runs, and does not answer: {silence}. Nothing was changed.")
    config_trial.insist(changes.planned, before, roles)
    if arguments.dry_run:
        changes.show(dry_run=True)
        return 0
    activate(changes, before, route, roles)
    changes.show(dry_run=False)
    for mistake in mistyped_knobs():
        complain(f"{mistake}.")
    for name, silence in before.silent.items():
        complain(f"the {name.lower()} did not answer before the install: {silence}. {daemons.cure(name)}")
    show(f"{_outlook(before, route)} Next: condor_watchdog doctor")
    return 0


def _outlook(before: daemons.Census, route: str) -> str:
    if not before.answering:
        return "HTCondor is not running, and will read the config when it starts."
    if route == "sweep" and "STARTD" in before.answering:
        return "The sweep has made its first round, and watches running jobs too."
    return "Jobs that start from now on can be watched."


def _shipped(name: str) -> str:
    return resources.files("condor_watchdog").joinpath("config.d").joinpath(name).read_text(encoding="utf-8")


def _with_chosen_switches(path: Path) -> str:
    """Returns the shipped file, with the switches that the admin has uncommented in the one at that path."""
    lines = _SWITCH.finditer(path.read_text(errors="replace") if path.exists() else "")
    chosen = {line[1].upper(): line[0].strip() for line in lines if not line[0].lstrip().startswith("#")}
    return _SWITCH.sub(lambda line: chosen.get(line[1], line[0]), _shipped(path.name))


def _plan_execute_point(path: Path, via: str | None, dry_run: bool, changes: Changes) -> str:
    """Returns the route."""
    hook_is_safe = routes.hook_is_safe()
    if via == "hook" and not hook_is_safe:
        raise CommandError(f"{routes.HOOK_HARM}. Nothing was changed. Leave out --via, or upgrade HTCondor.")
    was_chosen = machine.word(machine.ALWAYS_SWEEP) in machine.YES
    # After an upgrade of HTCondor our hook would give way to the site's keyword, and no job would be watched.
    must_stay = not hook_is_safe and bool(site_keyword())
    always_sweep = via == "sweep" or (via is None and (was_chosen or must_stay))

    hook, sweep = routes.installed(routes.HOOK), routes.installed(routes.SWEEP)
    # On either route: the trial shows that jobs' users can load the package, and an upgrade may turn the hook on.
    programs_in_order = (hook, sweep) if hook_is_safe and not always_sweep else (sweep, hook)
    objection = starter_objection(hook) or next(filter(None, map(root_objection, programs_in_order)), None)
    next_hook = read_site(site_path(), Ad()).next_hook
    if objection := objection or site_objection(Path(site_path()), next_hook) or trial_objection(hook):
        raise CommandError(f"{objection[0]}. Nothing was changed. {objection[1]}")
    why_open = "" if always_sweep or dry_run else _close(hook)
    if why_open and via == "hook":
        raise CommandError(f"the hook cannot be closed to jobs: {why_open}. Nothing was changed. Leave out --via.")
    if why_open and hook_is_safe:
        show(f"The route is the sweep, since the hook cannot be closed to jobs: {why_open}.")
    is_closed = not (always_sweep or why_open)
    route = "hook" if hook_is_safe and is_closed else "sweep"
    text = _with_value(_with_chosen_switches(path), machine.SWEEP_KNOB, sweep)
    if set(machine.gpu_monitors()) - {"GPUS_MONITOR"}:  # the site's own, under another name
        text = text.replace("# WATCHDOG_MONITOR_GPUS =", "WATCHDOG_MONITOR_GPUS =")
    text = _with_value(text, machine.HOOK_KNOB, closed_hook.closed_path(hook))
    text = _with_value(text, _HOOK_IS_CLOSED, str(is_closed).lower())
    if always_sweep:
        text = text.replace(f"# {machine.ALWAYS_SWEEP} =", f"{machine.ALWAYS_SWEEP} =")
    if route == "hook":
        text += keep_site_hooks_working(changes)
    else:
        changes.take_back_next_hook(Path(site_path()))
    changes.write_config(path, text)
    return route


def _close(hook: Path) -> str:
    """Makes the closed form of the hook. Returns why that failed, if it did."""
    closed = closed_hook.closed_path(hook)
    try:
        closed_hook.make_closed(hook)
    except OSError as error:
        return f"{error.filename}: {error_text(error)}"
    if objection := starter_objection(closed) or root_objection(closed) or trial_objection(closed):
        return objection[0]
    return "this kernel lets users look into a program that they may only run" if closed_hook.is_open(closed) else ""


def _with_value(text: str, knob: str, value: object) -> str:
    return re.sub(rf"(?m)^( *{knob} = ).*$", lambda line: f"{line[1]}{value}", text)


def site_keyword() -> str:
    """Returns the site's own hook keyword, also where an earlier install has replaced it."""
    in_effect = machine.keyword_in_effect()[1]
    return machine.knob(_SITE_KEYWORD_KNOB) if in_effect.upper() == machine.KEYWORD else in_effect


def keep_site_hooks_working(changes: Changes) -> str:
    """Plans the site file's NextHook, and returns what our config file needs besides."""
    if not (own := site_keyword()):
        return ""
    prefix = f"{own.upper()}_HOOK_"
    _chain(machine.knob(prefix + "UPDATE_JOB_INFO"), changes)
    kinds = [name.removeprefix(prefix) for name in machine.knobs_containing(prefix) if name.startswith(prefix)]
    lines = [
        f"\n# The site's hooks of the keyword {own} go on under ours, its update hook as NextHook.",
        "if ! $(WATCHDOG_SWEEPS)",
        f"  {_SITE_KEYWORD_KNOB} = {own}",
        f"  {machine.keyword_in_effect()[0]} = {machine.KEYWORD}",
        *(f"  {machine.KEYWORD}_HOOK_{kind} = $({prefix}{kind})" for kind in kinds if "UPDATE_JOB_INFO" not in kind),
        "endif\n",
    ]
    return "\n".join(lines)


def _chain(update_hook: str, changes: Changes) -> None:
    path = Path(site_path())
    if not update_hook or Path(update_hook).name == routes.HOOK:
        return
    if objection := site_objection(path, update_hook):
        raise CommandError(f"{objection[0]}. Nothing was changed. {objection[1]}")
    if read_site(str(path), Ad()).next_hook != update_hook:
        changes.write(path, with_next_hook(path, update_hook))
