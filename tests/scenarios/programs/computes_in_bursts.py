"""Healthy. 3% of a core, in bursts; what it prints stays in its buffer for hours."""

import itertools
import time

for number in itertools.count():
    began = time.process_time()
    while time.process_time() - began < 0.6:
        pass
    print("done", number)
    time.sleep(20)
