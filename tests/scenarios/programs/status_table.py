"""Prints a table of trials again and again, with a new time, after the trials have stopped."""

import itertools
import time

for round_ in itertools.count():
    print(f"== {time.strftime('%T')} ==  trials: 3 RUNNING")
    for trial, start in enumerate([4, 9, 17]):
        print(f"{time.strftime('%T')} | trial_{trial} | iter {start + min(round_, 2)} |", flush=True)
    time.sleep(0.5)
