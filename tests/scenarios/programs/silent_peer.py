"""Asks a server that never answers. With a time-out, Python waits in poll and not in recv."""

import socket
import sys

connection = socket.create_connection(("127.0.0.1", int(sys.argv[1])), timeout=600)
connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
connection.recv(1)
