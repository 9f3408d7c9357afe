#!/usr/bin/python3
"""Runs in the guest: takes a command on each line of a virtio serial port, and answers with how it went."""

import json
import subprocess
import time
from pathlib import Path

PORT = Path("/dev/virtio-ports/agent")
while not PORT.exists():
    time.sleep(0.2)
with PORT.open("r+b", buffering=0) as port, open(port.fileno(), "rb", closefd=False) as requests:
    port.write(b"ready\n")
    for line in requests:
        done = subprocess.run(json.loads(line), stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
        answer = json.dumps([done.returncode, done.stdout, done.stderr]).encode() + b"\n"
        while answer:
            answer = answer[port.write(answer) :]
