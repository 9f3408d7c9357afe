"""`make demo`: the real hook on a process that really hangs, tick by tick, with no HTCondor."""

import sys
import tempfile
import time
from pathlib import Path

from tests.support import PROJECT
from tests.support.jobs import Job

SCRIPT = PROJECT / "examples/jobs/fetch_model.py"


def main():
    with tempfile.TemporaryDirectory(prefix="demo-") as folder:
        job = Job(Path(folder))
        try:
            watcher = job.start([sys.executable, SCRIPT]).watch(Timeout="4s", LogLines=2)
            print(f"The job is {SCRIPT.relative_to(PROJECT)}. Once a second, condor_watchdog_hook gets this ad:\n")
            print(watcher.stdin().decode(), end="")
            for tick in range(1, 30):
                printed = watcher.spawn().communicate()[0].decode()
                print(
                    f"\n--- tick {tick}\n{printed or '(nothing has changed, so nothing is printed)'}".rstrip(),
                    flush=True,
                )
                if 'State = "stuck"' in printed:
                    print("\nOn a pool, periodic_hold = ChirpWatchdogStuck would now hold the job with that reason.")
                    return 0
                time.sleep(1)
            return "The hook gave no verdict."
        finally:
            job.close()


if __name__ == "__main__":
    raise SystemExit(main())
