"""Polls for a lock file to go, which a killed job has left behind. With an argument it keeps saying so."""

import os
import sys
import time
from pathlib import Path


def wait_for_baton(lock):
    while os.path.exists(lock):
        if sys.argv[1:]:
            print("waiting for", lock, flush=True)
        time.sleep(0.25)


Path("build.lock").touch()
wait_for_baton("build.lock")
