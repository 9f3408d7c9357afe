"""Healthy. 1% of a core, in bursts of 50 ms; on the main thread, or on a new thread each time."""

import sys
import threading
import time


def compute():
    began = time.thread_time()
    while time.thread_time() - began < 0.05:
        pass


while True:
    threading.Thread(target=compute).start() if sys.argv[1:] else compute()
    time.sleep(5)
