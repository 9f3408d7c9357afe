"""CPU and peak memory of a command and all that it has waited for."""

import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.pool.image import cache_folder
from tests.support import HOOK
from tests.support.waiting import wait_for

# A child starts with its parent's peak memory, so a bare interpreter stands in between.
_LAUNCHER = """
import os, sys
pid = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ)
usage = os.wait4(pid, 0)[2]
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=sys.stderr)
"""


def cost(command, stdin=b"", environment=None):
    """Milliseconds, megabytes and the output."""
    launch = [sys.executable, "-ISc", _LAUNCHER, *command]
    done = subprocess.run(launch, input=stdin, capture_output=True, env={"PATH": os.defpath, **(environment or {})})
    seconds, kilobytes = map(float, done.stderr.split())
    return seconds * 1000, kilobytes / 1024, done.stdout


def python_cost(source):
    return cost([sys.executable, "-I", "-c", source])


def tick_cost(watcher):
    measured = cost([HOOK], watcher.stdin(), watcher.environment)
    assert b'Problem = "' not in measured[2] and b"stuck" not in measured[2], measured[
        2
    ]  # a tick that gave up is cheap
    return measured


def find_prmon():
    prefix = cache_folder() / "prmon"
    if not (prefix / "bin/prmon").exists() and shutil.which("micromamba"):
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run(["micromamba", "create", "-qy", "--prefix", prefix, *channel, "prmon=3.2"], capture_output=True)
    return shutil.which("prmon", path=f"{prefix}/bin:{os.environ['PATH']}")


def prmon_cost(prmon, pid):
    flags = ["--pid", str(pid), "--interval", "3600", "--suppress-hw-info", "--disable", "nvidiamon"]
    with tempfile.TemporaryDirectory() as folder:
        monitor = subprocess.Popen([prmon, *flags], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_for(Path(folder, "prmon.json_snapshot").exists, "prmon's sample", 120, 0.005)
        monitor.send_signal(signal.SIGUSR1)
        _, monitor.returncode, usage = os.wait4(monitor.pid, 0)
    return (usage.ru_utime + usage.ru_stime) * 1000, 0, b""


def in_turn(ours, baseline, rounds):
    """The medians of both in ms, the median of their ratios, and our peak memory."""
    pairs = [(ours(), baseline()) for _ in range(rounds)]
    return (
        statistics.median(mine[0] for mine, _ in pairs),
        statistics.median(theirs[0] for _, theirs in pairs),
        statistics.median(mine[0] / theirs[0] for mine, theirs in pairs),
        max(mine[1] for mine, _ in pairs),
    )
