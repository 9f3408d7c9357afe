"""Imports HTCondor's Python bindings, which read its configuration as they load."""

from __future__ import annotations

import os
import subprocess
import sys
import warnings
from typing import Any

from ..condor.no_config import no_config
from .terminal import CommandError

_USUAL_CONFIGS = (
    "~/.condor/condor_config",
    "/etc/condor/condor_config",
    "/usr/local/etc/condor_config",
    "~condor/condor_config",
)


def without_config() -> Any:
    with no_config():
        return _import()


def with_config() -> Any:
    if "CONDOR_CONFIG" not in os.environ and not any(os.path.exists(os.path.expanduser(p)) for p in _USUAL_CONFIGS):
        return without_config()
    # With a broken configuration the import ends the process, so a child tries it first.
    trial = subprocess.run([sys.executable, "-c", "import htcondor2"], capture_output=True, text=True, cwd="/")
    if trial.returncode:
        raise CommandError("HTCondor's configuration cannot be read: " + " ".join(trial.stderr.split()[-60:]))
    return _import()


def _import() -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import htcondor2

    return htcondor2
