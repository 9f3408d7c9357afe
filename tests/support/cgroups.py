"""A version 2 cgroup that is the test's own, below the one that it runs in."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from . import Unavailable
from .waiting import wait_for


@contextmanager
def own_cgroup():
    mounts = [line.split()[1] for line in Path("/proc/mounts").read_text().splitlines() if line.split()[2] == "cgroup2"]
    ours = [line[3:] for line in Path("/proc/self/cgroup").read_text().splitlines() if line.startswith("0::")]
    try:
        folder = tempfile.mkdtemp(prefix="watchdog-test-", dir=mounts[0] + ours[0])
    except (OSError, IndexError):
        raise Unavailable("this machine does not let us make a cgroup") from None
    try:
        yield folder
    finally:
        wait_for(lambda: "populated 0" in Path(folder, "cgroup.events").read_text(), "the cgroup to empty")
        for group, _, _ in os.walk(folder, topdown=False):
            os.rmdir(group)
