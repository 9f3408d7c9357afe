"""`condor_watchdog uninstall`: the config as it was before `install`."""

from __future__ import annotations

import argparse
from pathlib import Path

from ...condor.site import site_path
from ..terminal import CommandError, show
from . import config_trial, daemons, machine
from .config_changes import Changes


def main(arguments: argparse.Namespace) -> int:
    changes, folder, had_hook = Changes(), machine.config_folder(), bool(machine.knob(machine.HOOK_KNOB))
    for name in machine.FILE_NAMES.values():
        changes.write_config(folder / name, None)
    changes.take_back_next_hook(Path(site_path()))
    if not changes.planned:
        show("The watchdog is not installed here.")
        return 0
    before = daemons.take_census()
    config_trial.insist(changes.planned, before, [])
    if arguments.dry_run:
        changes.show(dry_run=True)
        return 0
    changes.apply()
    changes.show(dry_run=False)
    try:
        if before.answering or before.silent:
            daemons.reconfigure(before)
    except CommandError as error:  # the files stay away, since they may be what ails the machine
        raise CommandError(f"our files are gone, but {error}") from None
    if had_hook:
        show("Jobs that are running keep calling the hook, so remove the package only after they have ended.")
    return 0
