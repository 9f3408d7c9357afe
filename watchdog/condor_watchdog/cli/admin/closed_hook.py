"""A hook that jobs cannot look into. It runs as the job's user, with a session key of the starter's in its environment.

For a script the kernel goes by the interpreter's mode. So the hook gets a copy of Python that may be run and not read.
"""

from __future__ import annotations

import filecmp
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from ...linux.execute_only import EXECUTE_ONLY
from . import routes
from .config_changes import replace_file
from .program_checks import interpreters, unprivileged

OPEN_HOOK = "any job can read the hook's environment, which has a session key of the starter's, and write to its memory"
_PYTHON = "condor_watchdog_python"
_MORE_THAN_A_PIPE = 2 << 20


def closed_path(hook: Path) -> Path:
    """Returns where the closed form of an installed hook is. That of a system package is closed as it comes."""
    if any(not path.stat().st_mode & 0o044 for path in interpreters(hook)[:1]):
        return hook
    # One folder below the prefix, Python still finds its virtual environment. And pip leaves the folder alone.
    return Path(sys.prefix, "libexec", routes.HOOK)


def make_closed(hook: Path) -> None:
    """Raises OSError where the copies cannot be written."""
    if (closed := closed_path(hook)) != hook:
        python = closed.with_name(_PYTHON)
        if not closed.parent.exists():
            closed.parent.mkdir()
            closed.parent.chmod(0o755)
        replace_file(python, Path(sys.executable).read_bytes(), EXECUTE_ONLY)
        replace_file(closed, b"#!%s -I\n" % bytes(python) + hook.read_bytes().partition(b"\n")[2], 0o755)


def is_open(hook: Path) -> bool:
    """Returns whether a job's user can open the environment of the hook while it waits for its ad."""
    user, nowhere = unprivileged(), subprocess.DEVNULL
    try:
        waiting = subprocess.Popen([hook], stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, cwd="/", **user)
    except OSError:
        return False  # the trial of a tick reports that
    with waiting:
        assert waiting.stdin
        with suppress(BrokenPipeError):
            waiting.stdin.write(b"\n" * _MORE_THAN_A_PIPE)  # this returns once the hook's own code is reading
        look = ["/bin/sh", "-c", f": < /proc/{waiting.pid}/environ"]
        is_readable = subprocess.run(look, stderr=nowhere, cwd="/", **user).returncode == 0
        waiting.communicate()
    return is_readable


def has_stale_python(hook: Path) -> bool:
    copy = hook.with_name(_PYTHON)
    is_ours = hook == closed_path(routes.installed(routes.HOOK)) and os.access(copy, os.R_OK)
    return is_ours and not filecmp.cmp(copy, sys.executable, shallow=False)
