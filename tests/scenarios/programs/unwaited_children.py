"""Ignores SIGCHLD, so that its children's CPU time goes to nobody."""

import os
import signal
import time

signal.signal(signal.SIGCHLD, signal.SIG_IGN)
while True:
    os.posix_spawnp("awk", ["awk", "BEGIN { for (i = 0; i < 400000; i++) sum += i }"], os.environ)
    time.sleep(0.2)
