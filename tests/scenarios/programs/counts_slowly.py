"""Healthy. Every 20 s it prints a line that only looks like chatter."""

import itertools
import random
import sys
import time
import uuid

for step in itertools.count(1):
    lines = {
        "id": f"stored {uuid.uuid4()} with 0 errors",
        "model": f"advanced to {step * 600} seconds",
        "took": f"a batch took {random.uniform(19, 21):.3f} seconds",
    }
    print(lines[sys.argv[1]], flush=True)
    time.sleep(20)
