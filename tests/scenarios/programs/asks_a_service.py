"""Asks the service in one of several ways, and prints nothing unless the way says so."""

import asyncio
import http.client
import os
import sys
import time
import urllib.parse
import urllib.request

URL = os.environ["URL"]
ADDRESS = urllib.parse.urlsplit(URL)
connection = (http.client.HTTPSConnection if ADDRESS.scheme == "https" else http.client.HTTPConnection)(ADDRESS.netloc)


def ask(path, body=None):
    connection.request("POST" if body else "GET", path, body)
    return connection.getresponse().read()


def slow_calls():
    ask("/chat", bytes(2000))


async def slow_calls_in_a_loop():
    reader, writer = await asyncio.open_connection(ADDRESS.hostname, ADDRESS.port, ssl=ADDRESS.scheme == "https")
    while True:
        writer.write(b"POST /chat HTTP/1.1\r\nContent-Length: 2000\r\n\r\n" + bytes(2000))
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(head.split()[-1]))


def from_asyncio():
    asyncio.run(slow_calls_in_a_loop())


def download():
    ask("/trickle")


def upload():
    connection.putrequest("POST", "/upload")
    connection.putheader("Content-Length", "50000000")
    connection.endheaders()
    while True:
        connection.send(bytes(5000))
        time.sleep(1)


def rate_limited():
    urllib.request.urlopen(URL + "/item").read()
    print("quota used up, pausing until it is renewed", flush=True)
    time.sleep(30)


def queued():
    ask("/queued")
    time.sleep(30)


def queued_anew():
    urllib.request.urlopen(URL + "/queued").read()
    time.sleep(20)


def says_queued():
    print("the request is", ask("/queued"), flush=True)
    time.sleep(20)


def says_queued_anew():
    print("the request is", urllib.request.urlopen(URL + "/queued").read(), flush=True)
    time.sleep(20)


def pings():
    ask("/ping")
    connection.sock.settimeout(5)
    while True:
        try:
            connection.sock.recv(100)
        except OSError:
            connection.sock.sendall(b"ping\n")


while True:
    globals()[sys.argv[1]]()
