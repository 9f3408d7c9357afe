"""Stands in for Apptainer's runtime, with its name and a wake every second, above a payload that hangs."""

import ctypes
import subprocess
import sys
import time

subprocess.Popen(["sleep", "600"])
libc = ctypes.CDLL(None)
libc.prctl(15, b"starter-suid" if sys.argv[1:] else b"starter", 0, 0, 0)
libc.prctl(4, 0 if sys.argv[1:] else 1, 0, 0, 0)  # a setuid one is not dumpable
while True:
    time.sleep(1)
