"""`condor_watchdog install`: the shipped config, with the hook's real path and room for the site's own hooks."""

from __future__ import annotations

import argparse
import re
from importlib import resources
from pathlib import Path

from ...condor.ad import Ad
from ...condor.site import read_site, site_path
from ..terminal import CommandError, show, show_item
from . import machine, releases
from .config_changes import Changes, with_next_hook
from .hook_trial import HOOK_NAME, installed_hook, starter_objection, trial_objection

_SITE_KEYWORD_KNOB = "WATCHDOG_SITE_KEYWORD"
_SWITCH = re.compile(r"^(# *)?WATCHDOG_DEFAULT_ACTION *=.*$", re.M)


def main(arguments: argparse.Namespace) -> int:
    roles = arguments.role or machine.roles()
    if not roles:
        raise CommandError("this machine runs neither a startd nor a schedd; choose with --role execute|access")
    changes, folder = Changes(), machine.config_folder()
    if "execute" in roles:
        _plan_execute_point(folder / machine.FILE_NAMES["execute"], changes)
    if "access" in roles:
        _plan_access_point(folder / machine.FILE_NAMES["access"], changes)
    changes.carry_out(arguments.dry_run, lambda: _verify(roles))
    if "execute" in roles and releases.hook_costs_cgroups():
        show_item("warning: ", f"{releases.LOST_CGROUPS} {releases.LOST_CGROUPS_CURE}", "yellow")
    if not arguments.dry_run:
        show("Jobs that start from now on can be watched. Next: condor_watchdog doctor")
    return 0


def _shipped(name: str) -> str:
    return resources.files("condor_watchdog").joinpath("config.d").joinpath(name).read_text(encoding="utf-8")


def _plan_access_point(path: Path, changes: Changes) -> None:
    text = _shipped(path.name)
    chosen = _SWITCH.search(path.read_text(errors="replace")) if path.exists() else None
    changes.write_config(path, _SWITCH.sub(lambda _: chosen[0], text) if chosen else text)


def _plan_execute_point(path: Path, changes: Changes) -> None:
    hook = installed_hook()
    if re.search(r"[\x00-\x1f]|\$\w*\(", str(hook)):
        raise CommandError(f"HTCondor's config cannot name {hook}. Nothing was changed.")
    if objection := starter_objection(hook) or trial_objection(hook):
        raise CommandError(f"{objection[0]}. Nothing was changed. {objection[1]}")
    text = re.sub(rf"(?m)^({machine.HOOK_KNOB} = ).*$", lambda line: f"{line[1]}{hook}", _shipped(path.name))
    deciding_knob, keyword = machine.keyword_in_effect()
    if keyword.upper() == machine.KEYWORD:
        keyword = machine.knob(_SITE_KEYWORD_KNOB)  # as an earlier install found it
    if keyword:
        text += _site_hooks(deciding_knob, keyword)
        _chain(machine.knob(f"{keyword}_HOOK_UPDATE_JOB_INFO"), changes)
    changes.write_config(path, text)


def _site_hooks(deciding_knob: str, keyword: str) -> str:
    prefix = f"{keyword.upper()}_HOOK_"
    others = [name for name in machine.knobs_starting(prefix) if not name.startswith(prefix + "UPDATE_JOB_INFO")]
    return "".join(
        [
            f"\n# The site's hooks of the keyword {keyword} go on under ours, its update hook as NextHook.\n",
            f"{_SITE_KEYWORD_KNOB} = {keyword}\n{deciding_knob} = {machine.KEYWORD}\n",
            *(f"{machine.KEYWORD}_HOOK_{name.removeprefix(prefix)} = $({name})\n" for name in others),
        ]
    )


def _chain(update_hook: str, changes: Changes) -> None:
    path = Path(site_path())
    if not update_hook or Path(update_hook).name == HOOK_NAME:
        return
    if read_site(str(path), Ad()).next_hook != update_hook:
        changes.write(path, with_next_hook(path, update_hook))


def _verify(roles: list[str]) -> None:
    """A file that is read after ours may undo it."""
    expected = []
    if "execute" in roles:
        expected.append((machine.keyword_in_effect()[0], "STARTER", machine.KEYWORD))
        expected.append((machine.HOOK_KNOB, "STARTER", str(installed_hook())))
        if releases.hook_stops_jobs():
            expected.append(("USE_PROCD", "STARTER", "false"))
    if "access" in roles:
        expected.append(("SYSTEM_PERIODIC_HOLD_NAMES", "SCHEDD", "Watchdog"))
    for name, daemon, value in expected:
        if value.lower() not in machine.knob(name, daemon).lower():
            raise CommandError(
                f"{name} is set in {machine.origin(name)}, which is read after our file and would undo it. "
                f"Nothing was changed. Move that line to an earlier file in {machine.config_folder()}."
            )
