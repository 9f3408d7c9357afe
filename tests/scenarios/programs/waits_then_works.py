"""Waits for some seconds, as a declared wait if asked to, and then works in a way that satisfies every rule."""

import itertools
import os
import sys
import time
from pathlib import Path

pause = Path(os.environ["_CONDOR_SCRATCH_DIR"], ".watchdog_pause")
if "declared" in sys.argv:
    pause.mkdir()
time.sleep(float(sys.argv[1]))
if "declared" in sys.argv:
    pause.rmdir()
if "undumpable" in sys.argv:
    import ctypes

    ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)
print("licence granted", flush=True)
for step in itertools.count():
    end = time.monotonic() + 0.1
    while time.monotonic() < end:
        pass
    Path("result.dat").write_text(str(step))
    print(f"step {step}", flush=True)
    time.sleep(0.1)
