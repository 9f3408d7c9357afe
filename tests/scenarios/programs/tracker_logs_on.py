"""Training hangs, while its tracker goes on logging to a file."""

import os
import socket
import time
from pathlib import Path

ours, theirs = socket.socketpair()
if os.fork() == 0:
    while True:
        Path("/proc/meminfo").read_text()
        with open("tracker.log", "a") as log:
            print(time.strftime("%T"), "debug: sampled system metrics", file=log)
        time.sleep(0.5)
print("step 1", flush=True)
ours.recv(1)
