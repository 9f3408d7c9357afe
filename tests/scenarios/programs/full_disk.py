"""Writes fail for lack of space, and are tried again."""

import contextlib
import os
import sys
import time

shard = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT)
while True:
    with contextlib.suppress(OSError):
        while True:
            os.write(shard, bytes(65536))
    time.sleep(0.5)
