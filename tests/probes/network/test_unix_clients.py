"""Clients of a server on a Unix socket, and their hung twins, by the real hook."""

import socketserver
import threading

import pytest

from tests.support.jobs import python

CONNECT = "import select, socket, sys, time\ns = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1])\n"


@pytest.fixture
def path(tmp_path):
    """Its server answers each byte after as many hundredths of a second."""
    closing = threading.Event()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            while (query := self.request.recv(1)) and not closing.wait(query[0] / 100):
                self.request.send(b"x")

    server = socketserver.ThreadingUnixStreamServer(f"\0{tmp_path}"[:100], Handler)
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever).start()
    yield server.server_address[1:].decode()
    closing.set()
    server.shutdown()
    server.server_close()


def watch(job, path, loop):
    source = CONNECT.replace("sys.argv[1]", "'\\0' + sys.argv[1]") + f"print('begun', flush=True)\nwhile True: {loop}"
    return job.start(python(source, path)).wait_for_output("begun").watch(Timeout=3)


@pytest.mark.parametrize(
    "loop",
    [
        "s.send(bytes([40])); s.recv(1)",
        "s.send(bytes([40])); select.select([s], [], []); s.recv(1); print('INSERT 0 1', flush=True)",
        "s.send(bytes([1])); s.recv(1); time.sleep(0.5)",
    ],
    ids=["it waits for each answer", "and prints the same line", "it mostly sleeps"],
)
def test_a_client_that_gets_answers_is_working(job, path, loop):
    watcher = watch(job, path, loop)
    assert watcher.states_for(12) == {"ok"} and watcher["LastWork"] == f"talk with @{path}"


@pytest.mark.parametrize("loop", ["s.recv(1)", "select.select([s], [], [], 0.3)"])
def test_one_that_gets_none_is_stuck_and_names_the_socket(job, path, loop):
    watcher = watch(job, path, loop).until_state("stuck")
    assert (watcher["WaitsFor"], watcher["Cause"]) == (f"@{path}", "silent peer")


def test_an_open_connection_hides_no_poller(job, path):
    watcher = watch(job, path, "time.sleep(0.3)").until_state("stuck")
    assert (watcher["WaitsFor"], watcher["Cause"]) == (None, "polling")
