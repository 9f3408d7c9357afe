#!/usr/bin/env python3
"""Waits for a lock file that a killed job has left behind, and keeps saying so."""

import logging
import time
from pathlib import Path


def acquire(lock):
    while lock.exists():
        logging.warning("still waiting for %s", lock)
        time.sleep(1)


logging.basicConfig(format="%(asctime)s %(message)s")
Path("model.lock").touch()
acquire(Path("model.lock"))
