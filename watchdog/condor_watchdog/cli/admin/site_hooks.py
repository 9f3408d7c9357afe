"""A job has one hook keyword, so on the hook's route the site's own hooks must go on under ours."""

from __future__ import annotations

from pathlib import Path

from ...condor.ad import Ad
from ...condor.site import read_site, site_path
from . import machine, programs
from .config_changes import Changes, with_next_hook

_SITE_KEYWORD_KNOB = "WATCHDOG_SITE_KEYWORD"


def keyword() -> str:
    """The site's own, also where an earlier install has replaced it."""
    in_effect = machine.keyword_in_effect()[1]
    return machine.knob(_SITE_KEYWORD_KNOB) if in_effect.upper() == machine.KEYWORD else in_effect


def keep_working(changes: Changes) -> str:
    """Plans the site file's NextHook, and returns what our config file needs besides."""
    if not (own := keyword()):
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
    if not update_hook or Path(update_hook).name == programs.HOOK:
        return
    if read_site(str(path), Ad()).next_hook != update_hook:
        changes.write(path, with_next_hook(path, update_hook))
