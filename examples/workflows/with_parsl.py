"""python with_parsl.py [TIMEOUT]. The task hangs on its first try."""

import os
import sys

import parsl
from parsl.executors import HighThroughputExecutor
from parsl.providers import CondorProvider

TIMEOUT = sys.argv[1] if sys.argv[1:] else "1h"


@parsl.python_app
def task(flag):
    import pathlib
    import time

    if not pathlib.Path(flag).exists():
        pathlib.Path(flag).touch()
        time.sleep(9999)
    return "done"


# The heartbeats of Parsl's worker pool would pass for work.
WATCH = f"""
+WatchdogTimeout = "{TIMEOUT}"
+WatchdogAction = "remove"
+WatchdogIgnore = "process_worker_pool.py"
"""
provider = CondorProvider(
    scheduler_options=WATCH,
    worker_init=f"PATH={os.path.dirname(sys.executable)}:$PATH",
    max_blocks=1,
)
executor = HighThroughputExecutor(provider=provider, max_workers_per_node=1)
with parsl.load(parsl.Config(executors=[executor], retries=1)):
    print(task(os.path.abspath("tried")).result())
