"""Receives a trickle, into a file if one is named and else into memory."""

import socket
import sys

connection = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
received = []
while True:
    received.append(connection.recv(1000))
    for name in sys.argv[2:]:
        with open(name, "ab") as file:
            file.write(received.pop())
