"""Hung. It prints one line of so many characters 20 times a second."""

import sys
import time

while True:
    print("lock not acquired".ljust(int(sys.argv[1]), "."), flush=True)
    time.sleep(0.05)
