"""What the tests, the benchmarks and the demos share."""

import os
import sysconfig
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
HOOK = Path(sysconfig.get_path("scripts")) / "condor_watchdog_hook"
COMMAND = HOOK.with_name("condor_watchdog")


class Unavailable(Exception):
    """This machine cannot run the test. It is skipped with this reason, and fails in CI."""


def in_ci():
    return os.environ.get("CI", "").lower() not in ("", "0", "false")
