"""Payload bytes of TCP sockets, from the kernel's sock_diag. /proc/PID/io does not count recv and send."""

from __future__ import annotations

import socket
import struct

_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_DUMP_REQUEST = 0x301
_ERROR, _DONE = 2, 3
_INET_DIAG_INFO = 2
_CONNECTED_STATES = 0xFFF & ~(1 << 3 | 1 << 6 | 1 << 10)  # all but SYN_RECV, TIME_WAIT and LISTEN
_INODE_AT, _ATTRIBUTES_AT = 84, 88  # in the message
_BYTES_ACKED_AT = 120  # in tcp_info, with bytes_received next


def payload_bytes(inodes: set[int]) -> dict[str, int]:
    """For those of the sockets that are TCP and in our network namespace."""
    totals: dict[str, int] = {}
    for family in (socket.AF_INET, socket.AF_INET6):
        link = socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG)
        try:
            link.settimeout(1)
            request = struct.pack("BBBxI48x", family, socket.IPPROTO_TCP, 1 << _INET_DIAG_INFO - 1, _CONNECTED_STATES)
            link.send(struct.pack("IHH8x", 16 + len(request), _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST) + request)
            while _collect(link.recv(1 << 16), inodes, totals):
                pass
        finally:
            link.close()
    return totals


def _collect(data: bytes, inodes: set[int], totals: dict[str, int]) -> bool:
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
                totals[str(inode)] = sum(struct.unpack_from("=QQ", data, at + 4 + _BYTES_ACKED_AT))
            at += size + 3 & ~3
        start += length + 3 & ~3
    return True


def parse_inodes(table: bytes) -> set[int]:
    """The sockets in /proc/PID/net/tcp."""
    rows = (line.split() for line in table.split(b"\n"))
    return {int(row[9]) for row in rows if len(row) > 9 and row[9].isdigit()}
