"""Asks for rows over a Unix socket. The query `hang` gets no answer; with a third argument it keeps timing out."""

import socket
import sys
from contextlib import suppress

client = socket.socket(socket.AF_UNIX)
client.connect(sys.argv[1])
client.settimeout(float(sys.argv[3]) if sys.argv[3:] else None)
while True:
    client.sendall(f"{sys.argv[2]}\n".encode())
    rows = b""
    while not rows.endswith(b"\n"):
        with suppress(socket.timeout):
            rows += client.recv(1 << 16)
