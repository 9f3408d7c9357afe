"""A chirp server that records what it is sent, and can misbehave. The pool tests use the real starter."""

import os
import re
import socketserver
import threading


def _words(line):
    return [os.fsdecode(re.sub(rb"\\(.)", rb"\1", word)) for word in re.findall(rb"(?:\\.|[^\s\\])+", line)]


class Starter:
    def __init__(self, folder):
        self.requests = []  # (command, name, expression)
        self.events = []  # of the job's log
        self.shared = {}  # what immediate updates have set
        self.fault = None  # "refuse", "refuse immediate", "stall", "drop", "babble" or "offline"
        self.files = {}  # by name: the mode and the content
        self.folders = {}  # by name: the mode
        # "stall", "drop", "short", or a command with its error number; or a function of a request that returns one.
        self.file_fault = None
        self.is_out_of_step = False  # a real shadow would have answered twice
        self._closing = threading.Event()
        starter = self

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                for line in self.rfile:
                    is_for_file = line.startswith((b"unlink ", b"putfile ", b"mkdir ", b"rename "))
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
        command, name, *more = _words(line)
        self.requests.append((command, name, more[0] if command == "rename" else ""))
        fault = self.file_fault(command, name, *more) if callable(self.file_fault) else self.file_fault
        if self.fault == "offline":
            return b"-17\n"
        if fault == "stall":
            self._closing.wait(90)
        if fault in ("stall", "drop"):
            return None
        if isinstance(fault, tuple) and fault[0] == command:
            self.is_out_of_step |= command == "putfile" and more[1] != "0"
            return b"%d\n" % fault[1]
        if "/" in name and os.path.dirname(name) not in self.folders:
            return b"-3\n"
        if command == "mkdir":
            is_taken = name in self.folders or name in self.files
            self.folders.setdefault(name, int(more[0]))
            return b"-4\n" if is_taken else b"0\n"
        if command == "unlink":
            return b"0\n" if self.files.pop(name, None) else b"-3\n"
        if command == "rename":
            self.files[more[0]] = self.files.pop(name)
            return b"0\n"
        mode, length = map(int, more)
        self.files[name] = mode, b""
        if not length:
            return b"7\n"  # the shadow's descriptor
        connection.wfile.write(b"7\n")
        data = connection.rfile.read(length).ljust(length, b"?")  # as the starter pads what a dead sender has left out
        self.files[name] = mode, data[: length // 2] if fault == "short" else data
        return b"%d\n" % len(self.files[name][1])

    def _answer(self, line):
        words = _words(line)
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
        if self.fault == "offline" and words[0] != "set_job_attr_delayed":
            return b"-17\n"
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
