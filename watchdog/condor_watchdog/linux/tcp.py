"""Payload bytes of TCP sockets, from the kernel's sock_diag. /proc/PID/io does not count recv and send."""

from __future__ import annotations

import os
import socket
import struct
from contextlib import suppress
from typing import NamedTuple

_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_DUMP_REQUEST = 0x301
_ERROR, _DONE = 2, 3
_INET_DIAG_INFO = 2
_CLOSING_GROUPS = 0b101  # SKNLGRP_INET_TCP_DESTROY and SKNLGRP_INET6_TCP_DESTROY
_CONNECTED_STATES = 0xFFF & ~(1 << 3 | 1 << 6 | 1 << 10)  # all but SYN_RECV, TIME_WAIT and LISTEN
_PEER_PORT_AT, _PEER_HOST_AT, _INODE_AT, _ATTRIBUTES_AT = 22, 40, 84, 88  # in the message
_BYTES_ACKED_AT = 120  # in tcp_info, with bytes_received next


class Connection(NamedTuple):
    inode: int  # 0 once it is closed
    peer: str  # only to compare
    payload: int


def connections(inodes: set[int]) -> list[Connection]:
    """Those of the sockets that are TCP and in our network namespace."""
    found: list[Connection] = []
    for family in (socket.AF_INET, socket.AF_INET6):
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as link:
            link.settimeout(1)
            request = struct.pack("BBBxI48x", family, socket.IPPROTO_TCP, 1 << _INET_DIAG_INFO - 1, _CONNECTED_STATES)
            link.send(struct.pack("IHH8x", 16 + len(request), _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST) + request)
            while _collect(link.recv(1 << 16), inodes, found):
                pass
    return found


def payload_bytes(inodes: set[int]) -> dict[str, int]:
    return {str(each.inode): each.payload for each in connections(inodes)}


class Closings:
    """Hears of every TCP connection that closes in our network namespace."""

    def __init__(self) -> None:
        self._link = socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK, _NETLINK_SOCK_DIAG)
        self.is_on = False
        with suppress(OSError):
            self._link.bind((0, _CLOSING_GROUPS))
            self.is_on = True

    def take(self) -> list[Connection]:
        found: list[Connection] = []
        with suppress(OSError):  # there is no more, or more than the buffer held
            for _ in range(100):
                _collect(self._link.recv(1 << 16), {0}, found)
        return found

    def close(self) -> None:
        self._link.close()


def may_be_tcp(link: str) -> bool:
    """Of a socket's link under /proc; true too where it has closed meanwhile."""
    try:
        return os.getxattr(link, "system.sockprotoname").startswith(b"TCP")
    except OSError:
        return True


def _collect(data: bytes, inodes: set[int], found: list[Connection]) -> bool:
    """Whether more is to come."""
    start = 0
    while start < len(data):
        length, kind = struct.unpack_from("IH", data, start)
        if kind in (_DONE, _ERROR):
            (status,) = struct.unpack_from("i", data, start + 16)
            if status < 0:
                raise OSError(-status, "sock_diag is not available")
            return False
        (inode,) = struct.unpack_from("I", data, start + _INODE_AT)
        at = start + _ATTRIBUTES_AT
        while inode in inodes and at < start + length:
            size, attribute = struct.unpack_from("HH", data, at)
            if attribute == _INET_DIAG_INFO and size >= 4 + _BYTES_ACKED_AT + 16:
                peer = data[start + _PEER_HOST_AT :][:16] + data[start + _PEER_PORT_AT :][:2]
                payload = sum(struct.unpack_from("=QQ", data, at + 4 + _BYTES_ACKED_AT))
                found.append(Connection(inode, peer.hex(), payload))
            at += size + 3 & ~3
        start += length + 3 & ~3
    return True


def parse_inodes(table: bytes) -> set[int]:
    """The sockets in /proc/PID/net/tcp."""
    rows = (line.split() for line in table.split(b"\n"))
    return {int(row[9]) for row in rows if len(row) > 9 and row[9].isdigit()}
