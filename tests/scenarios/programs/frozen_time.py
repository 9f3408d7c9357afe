"""The time step has shrunk to nothing."""

import itertools
import time

for step in itertools.count():
    print(f"step {step}, simulated time {min(step, 3) * 12.5} days", flush=True)
    time.sleep(0.2)
