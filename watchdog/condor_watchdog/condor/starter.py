"""The job's starter, and the socket on which it takes chirp requests.

The job can rewrite its chirp config. So the address there is ignored, and the kernel says who listens on the port.
"""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator

from ..linux.proc import Proc

_LISTENING = b"0A"


def starter_above(proc: Proc, pid: int) -> int:
    """The pid of the nearest starter among a process and its ancestors; 0 if there is none, as in a tick by hand."""
    while (process := proc.find(pid)) and process.name != "condor_starter":
        pid = process.parent
    return pid if process else 0


class Starter:
    def __init__(self, proc: Proc, pid: int) -> None:
        """The sweep makes this as root, who alone can see the descriptors of a starter that is root."""
        self.pid = pid
        self.jobs_sockets: set[str] = set()  # by inode
        self._proc = proc
        links = proc.descriptors(pid).values() if pid else ()
        self._sockets = {link[len("socket:[") : -1] for link in links if link.startswith("socket:[")}

    def chirp_address(self, port: int) -> str:
        """The address at which the starter listens on that port. ValueError where it does not."""
        for address, uid, inode in _listeners(self._proc, port):
            # The starter opens this socket with the uid of the job's user.
            may_be_its = not self._sockets and uid == os.getuid() and inode not in self.jobs_sockets
            if inode in self._sockets or may_be_its:
                return address
        raise ValueError("its config file names a port that is not the starter's")


def _listeners(proc: Proc, port: int) -> Iterator[tuple[str, int, str]]:
    """The address, the owner and the inode of each socket that listens on the port."""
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
    """/proc prints each 32-bit word of an address in the machine's byte order."""
    packed = b"".join(struct.pack("=I", int(digits[at : at + 8], 16)) for at in range(0, len(digits), 8))
    return ".".join(map(str, packed)) if len(packed) == 4 else packed.hex(":", 2)
