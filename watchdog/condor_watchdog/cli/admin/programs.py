"""Where the hook and the sweep are."""

from __future__ import annotations

import re
import shutil
import sys
from importlib import metadata
from pathlib import Path

from ..terminal import CommandError

HOOK = "condor_watchdog_hook"
SWEEP = "condor_watchdog_sweep"


def installed(name: str) -> Path:
    """The one that was installed along with this command, by pip or by a system package."""
    beside = Path(sys.argv[0]).resolve().with_name(name)
    path = beside if beside.exists() else Path(_recorded(name) or shutil.which(name) or beside).resolve()
    if re.search(r"[\x00-\x1f]|\$\w*\(", str(path)):
        raise CommandError(f"HTCondor's config cannot name {path}. Nothing was changed.")
    return path


def _recorded(name: str) -> str:
    try:
        return next((str(file.locate()) for file in metadata.files("htcondor-watchdog") or [] if file.name == name), "")
    except metadata.PackageNotFoundError:
        return ""
