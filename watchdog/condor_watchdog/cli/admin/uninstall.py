"""`condor_watchdog uninstall`: the config as it was before `install`."""

from __future__ import annotations

import argparse
from pathlib import Path

from ...condor.site import site_path
from ..terminal import show
from . import machine
from .config_changes import Changes, without_next_hook


def main(arguments: argparse.Namespace) -> int:
    changes, folder, site_file = Changes(), machine.config_folder(), Path(site_path())
    for name in machine.FILE_NAMES.values():
        changes.write_config(folder / name, None)
    if site_file.is_file():
        changes.write(site_file, without_next_hook(site_file.read_bytes()))
    if not changes.planned:
        show("The watchdog is not installed here.")
        return 0
    changes.carry_out(arguments.dry_run, lambda: None)
    if not arguments.dry_run:
        show("Jobs that are running keep calling the hook, so remove the package only after they have ended.")
    return 0
