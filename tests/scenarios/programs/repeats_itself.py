"""Hung, with one of several kinds of chatter."""

import os
import sys
import time

began = time.monotonic()
while sys.argv[1] == "inactive":
    print(
        f"[Dump][PostMaster] Stream inactive since {time.monotonic() - began + 16:.0f} seconds, TTL = 1200", flush=True
    )
    time.sleep(15)
while sys.argv[1] == "logs":
    for number in range(100):
        with open(f"worker{number}.log", "a") as log:
            print(time.ctime(), "no task yet", file=log)
    time.sleep(15)
while not os.path.exists("ready"):
    time.sleep(0.005)
