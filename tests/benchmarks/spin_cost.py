"""How long a tick takes that looks at 64 waiting ranks. `python -m tests.benchmarks.spin_cost` runs it alone."""

import statistics
import tempfile
import time
from pathlib import Path

from tests.scenarios.rows_spin import require
from tests.support import HOOK, PROJECT
from tests.support.jobs import Job

from .measuring import cost

RANKS, MOST_SECONDS, ROUNDS = 64, 3, 7


def look_at_ranks():
    """As a row of `tick_cost`: the median wall time in ms, the limit, their ratio, and the peak memory."""
    require("openmpi")
    with tempfile.TemporaryDirectory() as folder:
        job = Job(Path(folder))
        try:
            # Niced, since on a real node they have a core each and do not all compete with the hook.
            job.start(["nice", "bash", PROJECT / "tests/scenarios/programs/mpi.sh", "openmpi", RANKS, "all_receive"])
            watcher = job.wait_for_output("begun", 300).watch(chirp=True, SpinTimeout=1)
            watcher.until(lambda: watcher["State"] == "stuck", 300)  # from now on every tick looks
            ticks = [_timed_tick(watcher) for _ in range(ROUNDS)]
        finally:
            job.close()
    seconds = statistics.median(seconds for seconds, _ in ticks)
    return 1000 * seconds, 1000 * MOST_SECONDS, seconds / MOST_SECONDS, max(peak for _, peak in ticks)


def _timed_tick(watcher):
    began = time.monotonic()
    peak = cost([HOOK], watcher.stdin(), watcher.environment)[1]
    seconds, memory = time.monotonic() - began, watcher.state()["execution"]["rules"]["spin"]
    assert (memory["since_look"], len(memory["found"]["waits"])) == (0, RANKS), "a look that gave up is quick"
    return seconds, peak


if __name__ == "__main__":
    print("{:.0f} ms, of {:.0f} allowed: {:.2f}; peak {:.0f} MB".format(*look_at_ranks()))
