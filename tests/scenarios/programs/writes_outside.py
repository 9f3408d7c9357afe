"""Appends a short row, or makes a small file, every second, outside its scratch folder."""

import itertools
import sys
import time

for number in itertools.count():
    with open(f"../{number if sys.argv[1] == 'files' else 'rows'}.csv", "a") as table:
        table.write(f"{number},0.5\n")
    time.sleep(1)
