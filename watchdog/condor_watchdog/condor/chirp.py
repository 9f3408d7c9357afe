"""A chirp client for the few requests that a tick makes. `htchirp` bounds neither its time nor what it reads.

The job can rewrite its chirp config. So the address there is ignored, and the kernel says who listens on the port.
"""

from __future__ import annotations

import _socket  # `socket` would add a twentieth to a tick
import os
import struct
import time
from collections.abc import Iterator

from .. import limits
from ..linux.files import read_plain_file
from ..linux.procfs import Proc
from ..text import error_text
from .quoting import nestable, new_syntax, old_syntax

_LISTENING = b"0A"
_LONGEST_ANSWER = 64 * 1024
_ESCAPES = str.maketrans({character: "\\" + character for character in "\\ \t\v\f"})
_EXISTS, _OFFLINE = -4, -17
_FILE_ERRORS = {
    -2: "the access point denies it",
    -3: "its folder on the access point is gone",
    -6: "the access point's disk is full",
    -8: "the job needs WantIOProxy = true, and a site that allows file access by chirp",
    -13: "a folder has its name",
}
_FAILED_WRITE = "the access point could not write it, as on a full disk or quota"


def starter_above(proc: Proc, pid: int) -> int:
    """Returns the nearest starter among a process and its ancestors; 0 if there is none, as in a tick by hand."""
    while (process := proc.find(pid)) and process.name != "condor_starter":
        pid = process.parent
    return pid if process or (pid > 1 and "CONDOR_INHERIT" in os.environ) else 0  # `hidepid` hides a starter


class Starter:
    def __init__(self, proc: Proc, pid: int) -> None:
        """The sweep makes this as root, who alone can see the descriptors of a starter that is root."""
        self.pid = pid
        self.jobs_sockets: set[str] = set()  # by inode
        self._proc = proc
        links = proc.descriptors(pid).values() if pid else ()
        self._sockets = {link[len("socket:[") : -1] for link in links if link.startswith("socket:[")}

    def chirp_address(self, port: int) -> str:
        """Returns the address at which the starter listens on that port. Raises ValueError where it does not."""
        for address, uid, inode in _listeners(self._proc, port):
            # The starter opens this socket with the uid of the job's user.
            may_be_its = not self._sockets and uid == os.getuid() and inode not in self.jobs_sockets
            if inode in self._sockets or may_be_its:
                return address
        raise ValueError("its config file names a port that is not the starter's")


def _listeners(proc: Proc, port: int) -> Iterator[tuple[str, int, str]]:
    """Yields the address, the owner and the inode of each socket that listens on the port."""
    for name in ("tcp", "tcp6"):
        if not os.path.exists(path := f"{proc.root}/self/net/{name}"):
            continue
        with open(path, "rb") as table:
            next(table)
            for fields in map(bytes.split, table):
                if fields[3] != _LISTENING:
                    break  # these come first, and a busy machine has very many connections
                address, _, number = fields[1].partition(b":")
                if int(number, 16) == port:
                    yield _address_text(address), int(fields[7]), fields[9].decode()


def _address_text(digits: bytes) -> str:
    """Returns the address. /proc prints each 32-bit word of an address in the machine's byte order."""
    packed = b"".join(struct.pack("=I", int(digits[at : at + 8], 16)) for at in range(0, len(digits), 8))
    return ".".join(map(str, packed)) if len(packed) == 4 else packed.hex(":", 2)


class ChirpError(Exception):
    """The starter cannot be reached, or has stopped answering."""

    def __init__(self, why: str) -> None:
        super().__init__(f"The starter does not take chirp updates: {why}")
        self.why = f"the starter does not answer: {why}"


class ShadowAway(ChirpError):
    """The starter answers that it has lost its shadow. The same request may work later."""


class Refused(Exception):
    """A file call has been answered with an error, which this has in words."""


class Chirp:
    """A connection that opens at the first request. After one failure every request fails at once."""

    def __init__(self, config: str, nests_updates: bool = False, starter: Starter | None = None, each: int = 0) -> None:
        self._starter = starter
        self._config_path = config
        self._nests_updates = nests_updates
        self._socket: _socket.socket | None = None
        self._received = b""
        self._failure = ""
        self._seconds_left = float(limits.CHIRP_SECONDS)  # for all requests together
        self._seconds_each = each  # or else for each of its own, as file calls need

    def set_delayed(self, name: str, value: object) -> bool:
        """Returns whether the starter took it."""
        text = new_syntax(nestable(value) if self._nests_updates else value)
        return self._ask("set_job_attr_delayed", name, text)[0] == 0

    def set_now(self, name: str, value: object) -> bool:
        return self._ask("set_job_attr", name, old_syntax(value))[0] == 0

    def log(self, text: str) -> bool:
        """Writes an event into the job's log."""
        return self._ask("ulog", text)[0] == 0

    def get(self, name: str) -> str | None:
        """Returns an attribute's text in the shadow's ad; None where the starter refuses."""
        status, text = self._ask("get_job_attr", name)
        return text if status >= 0 else None

    def make_folder(self, name: str) -> bool:
        """Returns whether it is new. Names start at the job's initial folder, and all is for its owner alone."""
        if (status := self._ask("mkdir", name, str(0o700))[0]) != _EXISTS:
            _check(status)
        return status != _EXISTS

    def remove(self, name: str) -> None:
        self._ask("unlink", name)

    def put_file(self, name: str, data: bytes, temporary: str) -> None:
        """Gives the file its name once all of it has arrived. `open` and `write` can abort the starter.

        A shadow that cannot open the file of a `putfile` answers twice, unless the file is empty. The starter then
        takes each answer for that of the next call, and the job loses its output. So an empty one goes first.
        """
        _check(self._ask("putfile", temporary, str(0o600), "0")[0])
        try:
            if data:
                _check(self._ask("putfile", temporary, str(0o600), str(len(data)))[0])
                _check(written := self._send(data)[0])
                if written != len(data):
                    raise Refused(_FAILED_WRITE)
            _check(self._ask("rename", temporary, name)[0])
        except Refused:
            self.remove(temporary)
            raise

    def close(self) -> None:
        if self._socket:
            self._socket.close()

    def _ask(self, *words: str) -> tuple[int, str]:
        return self._send(_line(*words), has_text=words[0] == "get_job_attr")

    def _send(self, request: bytes, has_text: bool = False) -> tuple[int, str]:
        if not self._failure:
            deadline = time.monotonic() + (self._seconds_each or self._seconds_left)
            try:
                answer = self._exchange(self._socket or self._connect(deadline), request, has_text, deadline)
                if answer[0] == _OFFLINE:
                    raise ShadowAway("it has lost touch with the access point")
                return answer
            except (OSError, ValueError, OverflowError) as error:
                self._failure = error_text(error)
            finally:
                self._seconds_left = deadline - time.monotonic()
        raise ChirpError(self._failure)

    def _connect(self, deadline: float) -> _socket.socket:
        fields = read_plain_file(self._config_path, 1024)[0].split()
        if len(fields) != 3 or not fields[1].isdigit() or not fields[2].isalnum():
            raise ValueError("its config file is malformed")
        port, cookie = int(fields[1]), fields[2]
        host = self._starter.chirp_address(port) if self._starter else fields[0].decode().strip("[]")
        self._socket = _socket.socket(_socket.AF_INET6 if ":" in host else _socket.AF_INET, _socket.SOCK_STREAM)
        self._socket.settimeout(_time_left(deadline))
        self._socket.connect((host.encode(), port))
        if self._exchange(self._socket, _line("cookie", cookie.decode()), False, deadline)[0] != 0:
            raise ValueError("it refuses the cookie")
        return self._socket

    def _exchange(self, connection: _socket.socket, request: bytes, has_text: bool, deadline: float) -> tuple[int, str]:
        connection.settimeout(_time_left(deadline))
        connection.sendall(request)
        while b"\n" not in self._received:
            self._receive(connection, deadline)
        answer, _, self._received = self._received.partition(b"\n")
        if not answer.strip().removeprefix(b"-").isdigit():
            raise ValueError("its answer is no number")
        length = max(0, int(answer)) if has_text else 0
        while len(self._received) < length:
            self._receive(connection, deadline)
        text, self._received = self._received[:length], self._received[length:]
        return int(answer), text.decode(errors="replace")

    def _receive(self, connection: _socket.socket, deadline: float) -> None:
        connection.settimeout(_time_left(deadline))
        data = connection.recv(4096)
        if not data:
            raise ValueError("it closed the connection")
        self._received += data
        if len(self._received) > _LONGEST_ANSWER:
            raise ValueError("its answer is too long")


def _line(*words: str) -> bytes:
    return " ".join(word.translate(_ESCAPES) for word in words).encode(errors="surrogateescape") + b"\n"


def _check(status: int) -> None:
    if status < 0:
        raise Refused(_FILE_ERRORS.get(status, _FAILED_WRITE))


def _time_left(deadline: float) -> float:
    left = deadline - time.monotonic()
    if left <= 0:
        raise ValueError("timed out")
    return left
