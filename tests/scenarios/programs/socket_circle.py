"""Two processes each wait for the other to speak first."""

import os
import socket
import sys

if sys.argv[1] == "tcp":
    with socket.create_server(("127.0.0.1", 0)) as server:
        ends = socket.create_connection(server.getsockname()), server.accept()[0]
else:
    ends = socket.socketpair()
ends[os.fork() == 0].recv(1)
