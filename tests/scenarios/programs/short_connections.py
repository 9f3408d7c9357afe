"""Fetches a block over a new connection now and then, or is refused each time."""

import contextlib
import socket
import sys
import time

while True:
    with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as connection:
        while connection.recv(1 << 16):
            pass
    time.sleep(0.5)
