"""A cgroup of the test's own that sets a limit, below the one that the test runs in, in either version of cgroups."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from . import Unavailable
from .waiting import wait_for


@contextmanager
def own_controller(controller, version_2, version_1):
    """The limits are by file name. Yields the start of a command that runs inside."""
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    first = next((names for names in groups if controller in names.split(",")), "")
    try:
        folder = Path(tempfile.mkdtemp(prefix="watchdog-test-", dir=f"/sys/fs/cgroup/{first}{groups[first]}"))
    except (OSError, KeyError):
        raise Unavailable("this machine does not let us make a cgroup") from None
    try:
        for name, value in (version_1 if first else version_2).items():
            if not (folder / name).exists():
                raise Unavailable(f"a cgroup of ours has no {name}")
            (folder / name).write_text(value)
        folder.chmod(0o755)
        yield ["sh", "-c", f'echo $$ > {folder}/cgroup.procs && exec "$@"', "sh"]
    finally:
        wait_for(lambda: not (folder / "cgroup.procs").read_text(), "the cgroup to empty")
        os.rmdir(folder)
