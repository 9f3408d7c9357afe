"""Hides its /proc files, and does work that only they would show."""

import ctypes
import time

ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)
with open("/dev/zero", "rb", buffering=0) as source:
    while True:
        source.read(10_000)
        time.sleep(1)
