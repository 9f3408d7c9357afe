"""The solver waits for a lock, while a monitor thread keeps writing its own log."""

import fcntl
import threading
import time
from pathlib import Path


def monitor():
    with open("monitor.log", "w", buffering=1) as log:
        while True:
            print("monitor alive", file=log)
            time.sleep(0.2)


threading.Thread(target=monitor).start()
Path("solver.out").write_text("step 1\n")
with open("mesh.lock", "w") as first, open("mesh.lock", "w") as second:
    fcntl.flock(first, fcntl.LOCK_EX)
    fcntl.flock(second, fcntl.LOCK_EX)
