"""Polls for a lock file to go, which a killed job has left behind."""

import os
import time
from pathlib import Path


def wait_for_baton(lock):
    while os.path.exists(lock):
        time.sleep(0.25)


Path("build.lock").touch()
wait_for_baton("build.lock")
