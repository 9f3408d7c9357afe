"""Builds what is released, by the command that `make dist` runs."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.support import PROJECT, Unavailable

_TOOLS = {"deb": "dpkg-deb", "rpm": "rpmbuild"}


def build(kind, into, *flags):
    if kind in _TOOLS and not shutil.which(_TOOLS[kind]):
        raise Unavailable(f"the {kind} needs {_TOOLS[kind]}")
    command = [sys.executable, PROJECT / "packaging/build.py", "--into", into, kind, *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return Path(done.stdout.splitlines()[-1])


def without_averages(state):
    """An earlier state less the windows of `stall` and `idle`, which the averages of format 4 replace."""
    for name in {"life", "stall", "idle"} & state["execution"]["rules"].keys():
        memory = state["execution"]["rules"][name]
        for window in ("cpu", "moved", "answered", "efforts", "threads", "children"):
            memory.pop(window, None)
            memory.get("slow", {}).pop(window, None)
    return state
