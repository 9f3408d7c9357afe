"""One rank spins while the other writes a checkpoint, slowly and under another name."""

import os
import time

if os.fork() == 0:
    while True:
        os.sched_yield()
os.mkdir("checkpoints")
while True:
    with open("checkpoints/model.tmp", "wb", buffering=0) as file:
        for _ in range(24):
            file.write(bytes(20_000))
            time.sleep(0.5)
    os.replace("checkpoints/model.tmp", "checkpoints/model.pt")
