"""Part of `make bench`: the CPU of the watch on a job's sockets, which comes once before a verdict."""

import sys
import tempfile
import time
from pathlib import Path

from tests.support import HOOK
from tests.support.jobs import Job, parse_results

from .measuring import cost

TIMEOUT, INTERVAL, MOST_SHARE = 60, 10, 0.02  # from this timeout on the watch has its full length
POLLER = """import os, time
any(not os.fork() for _ in range(7)) or print("begun", flush=True)
while True: time.sleep(2)
"""


def longest_tick():
    """Seconds and CPU seconds."""
    with tempfile.TemporaryDirectory() as folder:
        job = Job(Path(folder))
        try:
            watcher = job.start([sys.executable, "-c", POLLER]).wait_for_output("begun").watch(Timeout=TIMEOUT)
            ticks = []
            for _ in range(3 * TIMEOUT // INTERVAL):
                began = time.monotonic()
                milliseconds, _, printed = cost([HOOK], watcher.stdin(), watcher.environment)
                ticks.append((time.monotonic() - began, milliseconds / 1000))
                if parse_results(printed).get("State") == "stuck":
                    return max(ticks)
                time.sleep(INTERVAL)
            raise AssertionError("the job was never found stuck")
        finally:
            job.close()


def main():
    seconds, cpu = longest_tick()
    print(f"\nThe watch on 8 polling processes lasts {seconds:.0f} s and takes {cpu:.2f} s of CPU: ", end="")
    print(f"{cpu / TIMEOUT:.1%} of a core over a timeout of {TIMEOUT} s (limit {MOST_SHARE:.0%}).")
    return "The limit was missed." if cpu / TIMEOUT > MOST_SHARE else 0


if __name__ == "__main__":
    raise SystemExit(main())
