"""Asks a mount for file after file, and prints the same line all the while."""

import itertools
import os
import sys

for number in itertools.count():
    os.path.exists(f"{sys.argv[1]}/{number}")
    if number % 5 == 0:
        print("searching", flush=True)
