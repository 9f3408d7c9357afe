"""Connections that are made just when a job wakes, though the job is never seen to hold them."""

import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from condor_watchdog.linux.procfs import Proc
from condor_watchdog.probes.network.flows import Exchange
from condor_watchdog.probes.network.watch import watch_connections
from condor_watchdog.signs.exchange import classify
from tests.support import Unavailable
from tests.support.network import enter_own_network

POLLER = "import time\nwhile True: print(flush=True); time.sleep(0.4)"


def fetch_at_each_line(lines, server):
    for _ in lines:
        with socket.create_connection(server.getsockname()) as client, server.accept()[0] as served:
            served.sendall(bytes(20_000))
            client.recv(20_000, socket.MSG_WAITALL)


def watch_beside_a_neighbour(port):
    if not enter_own_network():
        raise Unavailable("this needs a network namespace")
    with (
        socket.create_server(("127.0.0.1", port)) as server,
        subprocess.Popen([sys.executable, "-c", POLLER], stdout=subprocess.PIPE) as job,
    ):
        job.stdout.readline()
        neighbour = threading.Thread(target=fetch_at_each_line, args=(job.stdout, server))
        neighbour.start()
        try:
            return watch_connections(Proc(), {job.pid: job.pid}, {}, (8, 8), 0.5, classify).exchange
        finally:
            job.kill()
            neighbour.join()


@pytest.mark.parametrize(("port", "exchange"), [(8080, Exchange.DATA), (9618, Exchange.NONE)])
def test_they_count_as_the_jobs_unless_they_are_htcondors(port, exchange):
    with ThreadPoolExecutor(1) as own_thread:  # a network namespace belongs to a thread
        assert own_thread.submit(watch_beside_a_neighbour, port).result() == exchange
