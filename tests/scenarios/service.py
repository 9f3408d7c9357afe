"""A web service, to be run outside the jobs. It prints its port. For TLS it takes a certificate and a key."""

import http.server
import itertools
import os
import random
import ssl
import sys
import time
import uuid

FILE_BYTES = 50_000_000


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    pages = itertools.count(1)

    def do_GET(self):
        if self.path == "/item":
            self.answer(os.urandom(random.randint(3000, 9000)).hex().encode() + b"\n")
        elif self.path == "/busy":
            self.answer(str(uuid.uuid4()).encode(), 503)
        elif self.path == "/queued":
            self.answer(b'{"state": "queued"}')
        elif "Range" in self.headers and self.path == "/stall":
            time.sleep(86400)
        elif self.path == "/step":
            time.sleep(45)
            self.answer(b"done")
        elif self.path == "/page":
            self.answer(os.urandom(150).hex().encode(), 200 if next(self.pages) % 11 else 429)
        elif self.path == "/ping":
            self.answer(b"")
            while self.rfile.readline():
                self.wfile.write(b"pong\n")
        else:  # /trickle sends 5 kB a second; /stall sends 5 MB and stops
            self.answer(b"", length=FILE_BYTES)
            self.wfile.write(bytes(5_000_000 if self.path == "/stall" else 0))
            while True:
                self.wfile.write(bytes(0 if self.path == "/stall" else 5000))
                time.sleep(1)

    def do_HEAD(self):
        self.answer(b"", length=FILE_BYTES)

    def do_POST(self):
        while self.path == "/stall":
            time.sleep(60)
        self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/chat":
            time.sleep(15)
        self.answer(os.urandom(random.randint(800, 3000)) if self.path == "/chat" else b"{}")

    do_PUT = do_POST

    def answer(self, body, status=200, length=None):
        self.send_response(status)
        self.send_header("Content-Length", str(length or len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if sys.argv[1:]:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*sys.argv[1:])
        server.socket = context.wrap_socket(server.socket, server_side=True)
    print(server.server_port, flush=True)
    server.serve_forever()
