"""A chirp server that records what it is sent, and can misbehave. The pool tests use the real starter."""

import re
import socketserver
import threading


class Starter:
    def __init__(self, folder):
        self.requests = []  # (command, name, expression)
        self.events = []  # of the job's log
        self.shared = {}  # what immediate updates have set
        self.fault = None  # "refuse", "refuse immediate", "stall", "drop" or "babble"
        self.files = {}  # by name: the mode and the content
        self.file_fault = None  # "stall", "drop", or the error number that `unlink` or `putfile` gets, as a pair
        self._closing = threading.Event()
        starter = self

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                for line in self.rfile:
                    is_for_file = line.startswith((b"unlink ", b"putfile "))
                    answer = starter._answer_for_file(line, self) if is_for_file else starter._answer(line)
                    if answer is None:
                        return
                    self.wfile.write(answer)

        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self._server.daemon_threads = True
        self._server.handle_error = lambda *_: None  # a killed hook resets its connection
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        folder.mkdir(parents=True, exist_ok=True)
        self.config = folder / ".chirp.config"
        self.config.write_text(f"127.0.0.1 {self._server.server_address[1]} c00c1e\n")

    def take(self):
        requests, self.requests = self.requests, []
        return requests

    def close(self):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _answer_for_file(self, line, connection):
        command, name, *numbers = line.decode().split()
        self.requests.append((command, name, ""))
        if isinstance(self.file_fault, tuple) and self.file_fault[0] == command:
            return b"%d\n" % self.file_fault[1]
        if command == "unlink":
            return b"0\n" if self.files.pop(name, None) else b"-3\n"
        if self.file_fault == "stall":
            self._closing.wait(60)
        if self.file_fault in ("stall", "drop"):
            return None
        connection.wfile.write(b"7\n")  # the shadow's descriptor
        self.files[name] = int(numbers[0]), connection.rfile.read(int(numbers[1]))
        return numbers[1].encode() + b"\n"

    def _answer(self, line):
        words = [re.sub(rb"\\(.)", rb"\1", word).decode() for word in re.findall(rb"(?:\\.|[^\s\\])+", line)]
        if words[0] == "cookie":
            return b"0\n" if words[1] == "c00c1e" else b"-1\n"
        if self.fault == "stall":
            self._closing.wait(60)
        if self.fault in ("stall", "drop"):
            return None
        if self.fault == "babble":
            return b"\xff what?\n"
        if self.fault == "refuse" or (self.fault == "refuse immediate" and words[0] == "set_job_attr"):
            return b"-8\n"
        if words[0] == "get_job_attr":
            text = self.shared.get(words[1], "UNDEFINED").encode()
            return b"%d\n%s" % (len(text), text)
        if words[0] == "ulog":
            self.events.append(words[1])
            return b"0\n"
        assert len(words) == 3 and len(words[2].encode()) <= 993
        self.requests.append(tuple(words))
        if words[0] == "set_job_attr":
            self.shared[words[1]] = words[2]
        return b"0\n"
