"""What the kernel's sock_diag tells and /proc does not: the payload of TCP sockets, and the peers of Unix ones."""

from __future__ import annotations

import _socket  # `socket` would add 3 ms to every tick
import os
import struct
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import NamedTuple

_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_DUMP_REQUEST = 0x301
_ERROR, _DONE = 2, 3
_HEADER_BYTES = 16
_INET_DIAG_INFO = 2
_CLOSING_GROUPS = 0b101  # SKNLGRP_INET_TCP_DESTROY and SKNLGRP_INET6_TCP_DESTROY
_LISTEN_STATE = 1 << 10
_CONNECTED_STATES = 0xFFF & ~(1 << 3 | 1 << 6 | _LISTEN_STATE)  # all but SYN_RECV, TIME_WAIT and LISTEN
_FAMILY_AT, _ENDS_AT, _INODE_AT, _ATTRIBUTES_AT = 16, 20, 84, 88  # in a message on a TCP socket
_ENDS = struct.Struct(">HH16s16s")
# Of tcp_info: last_data_sent, last_data_recv, bytes_acked, bytes_received, data_segs_in and data_segs_out.
_COUNTERS = struct.Struct("=44xI4xI64xQQ16xII")
_IPV4_IN_IPV6 = bytes(10) + b"\xff\xff"
_SHOW_NAME_AND_PEER, _NAME, _PEER = 5, 0, 2
_UNIX_INODE_AT, _UNIX_ATTRIBUTES_AT = 20, 32


class Endpoint(NamedTuple):
    host: bytes  # as IPv6, so that the two ends of a connection compare equal whatever their families
    port: int

    def __str__(self) -> str:
        if self.host.startswith(_IPV4_IN_IPV6):
            return f"{_socket.inet_ntoa(self.host[-4:])}:{self.port}"
        return f"[{_socket.inet_ntop(_socket.AF_INET6, self.host)}]:{self.port}"


class Connection(NamedTuple):
    inode: int  # 0 once it is closed
    local: Endpoint
    peer: Endpoint
    received: int  # bytes of payload
    sent: int  # and acknowledged
    segments_in: int  # with payload
    segments_out: int
    since_received: float  # seconds since the last payload, or since it was opened
    since_sent: float


class UnixSocket(NamedTuple):
    peer: int  # its inode
    name: str  # an accepted one has its listener's


def connections(inodes: set[int]) -> list[Connection]:
    """Returns those of the sockets that are TCP connections in our network namespace."""
    return list(filter(None, (parse_connection(message, inodes) for message in _dump_tcp(_CONNECTED_STATES))))


def listening_ports() -> dict[int, int]:
    """Returns the port of each TCP socket that listens in our network namespace, by inode."""
    return {
        struct.unpack_from("I", message, _INODE_AT)[0]: _ENDS.unpack_from(message, _ENDS_AT)[0]
        for message in _dump_tcp(_LISTEN_STATE)
    }


def unix_sockets() -> dict[int, UnixSocket]:
    """Returns the connected Unix sockets of our network namespace by inode, if the kernel offers that."""
    found: dict[int, UnixSocket] = {}
    with suppress(OSError):
        for message in _dump(struct.pack("BBxxIII8x", _socket.AF_UNIX, 0, 0xFFFFFFFF, 0, _SHOW_NAME_AND_PEER)):
            if len(peer := _attribute(message, _UNIX_ATTRIBUTES_AT, _PEER)) == 4:
                name = _attribute(message, _UNIX_ATTRIBUTES_AT, _NAME).rstrip(b"\0").replace(b"\0", b"@")
                (inode,) = struct.unpack_from("I", message, _UNIX_INODE_AT)
                found[inode] = UnixSocket(struct.unpack("I", peer)[0], os.fsdecode(name))
    return found


def unix_servers(inodes: set[int], sockets: dict[int, UnixSocket]) -> dict[int, str]:
    """Returns the path that each of these was connected through, if its peer is none of them."""
    leaving = {inode: sockets[inode] for inode in inodes & sockets.keys() if sockets[inode].peer not in inodes}
    names = {inode: sockets.get(each.peer, each).name or each.name for inode, each in leaving.items()}
    return {inode: name for inode, name in names.items() if name}


class ClosedConnections:
    """Hears of every TCP connection that closes in our network namespace."""

    def __init__(self) -> None:
        self._link = _socket.socket(_socket.AF_NETLINK, _socket.SOCK_DGRAM | _socket.SOCK_NONBLOCK, _NETLINK_SOCK_DIAG)
        self.is_on = False
        with suppress(OSError):
            self._link.bind((0, _CLOSING_GROUPS))
            self.is_on = True

    def take(self) -> list[Connection]:
        found: list[Connection] = []
        with suppress(OSError):  # there is no more, or more than the buffer held
            for _ in range(100):
                found += filter(None, (parse_connection(each, {0}) for _, each in messages(self._link.recv(1 << 16))))
        return found

    def close(self) -> None:
        self._link.close()


def may_be_tcp(link: str) -> bool:
    """Returns whether a socket's link under /proc leads to TCP, or the socket has closed meanwhile."""
    try:
        return os.getxattr(link, "system.sockprotoname").startswith(b"TCP")
    except OSError:
        return True


def parse_connection(message: bytes, inodes: set[int]) -> Connection | None:
    """Returns None for a socket that is not among the inodes, or has no counters."""
    if len(message) < _ATTRIBUTES_AT or (inode := struct.unpack_from("I", message, _INODE_AT)[0]) not in inodes:
        return None
    if len(info := _attribute(message, _ATTRIBUTES_AT, _INET_DIAG_INFO)) < _COUNTERS.size:
        return None
    port, peer_port, host, peer_host = _ENDS.unpack_from(message, _ENDS_AT)
    if message[_FAMILY_AT] == _socket.AF_INET:
        host, peer_host = _IPV4_IN_IPV6 + host[:4], _IPV4_IN_IPV6 + peer_host[:4]
    sent_ms, received_ms, sent, received, segments_in, segments_out = _COUNTERS.unpack_from(info)
    ends = Endpoint(host, port), Endpoint(peer_host, peer_port)
    return Connection(inode, *ends, received, sent, segments_in, segments_out, received_ms / 1000, sent_ms / 1000)


def messages(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yields the kind and the whole of each netlink message in a datagram."""
    start = 0
    while start + _HEADER_BYTES <= len(data):
        length, kind = struct.unpack_from("IH", data, start)
        yield kind, data[start : start + length]
        start += max(length, _HEADER_BYTES) + 3 & ~3


def _dump_tcp(states: int) -> Iterator[bytes]:
    for family in (_socket.AF_INET, _socket.AF_INET6):
        yield from _dump(struct.pack("BBBxI48x", family, _socket.IPPROTO_TCP, 1 << _INET_DIAG_INFO - 1, states))


def _dump(request: bytes) -> Iterator[bytes]:
    """Yields the message on each socket that the request asks for."""
    with closing(_socket.socket(_socket.AF_NETLINK, _socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG)) as link:
        link.settimeout(1)
        link.send(struct.pack("IHH8x", _HEADER_BYTES + len(request), _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST) + request)
        while True:
            for kind, message in messages(link.recv(1 << 16)):
                if kind in (_DONE, _ERROR):
                    if (status := struct.unpack_from("i", message, _HEADER_BYTES)[0]) < 0:
                        raise OSError(-status, "sock_diag is not available")
                    return
                yield message


def _attribute(message: bytes, at: int, wanted: int) -> bytes:
    while at + 4 <= len(message):
        size, kind = struct.unpack_from("HH", message, at)
        if kind == wanted:
            return message[at + 4 : at + size]
        at += max(size, 4) + 3 & ~3
    return b""
