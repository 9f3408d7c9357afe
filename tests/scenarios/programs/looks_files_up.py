"""Asks a mount for file after file; with a second argument, it sleeps that long after each."""

import itertools
import os
import sys
import time

for number in itertools.count():
    os.path.exists(f"{sys.argv[1]}/{number}")
    time.sleep(float(sys.argv[2]) if sys.argv[2:] else 0)
