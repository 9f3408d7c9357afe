"""`condor_watchdog uninstall`: the config as it was before `install`."""

from __future__ import annotations

import argparse
from pathlib import Path

from ...condor.site import site_path
from ..terminal import show
from . import machine
from .config_changes import Changes


def main(arguments: argparse.Namespace) -> int:
    changes, folder, had_hook = Changes(), machine.config_folder(), bool(machine.knob(machine.HOOK_KNOB))
    for name in machine.FILE_NAMES.values():
        changes.write_config(folder / name, None)
    changes.take_back_next_hook(Path(site_path()))
    if not changes.planned:
        show("The watchdog is not installed here.")
        return 0
    changes.carry_out(arguments.dry_run, lambda: None)
    if had_hook and not arguments.dry_run:
        show("Jobs that are running keep calling the hook, so remove the package only after they have ended.")
    return 0
