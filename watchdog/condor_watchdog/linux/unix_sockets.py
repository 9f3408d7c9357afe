"""Which Unix sockets are connected to each other, from the kernel's sock_diag. /proc does not tell."""

from __future__ import annotations

import socket
import struct

_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_DUMP_REQUEST = 0x301
_SHOW_PEER, _PEER = 4, 2
_INODE_AT, _ATTRIBUTES_AT = 20, 32  # in the message


def unix_peers() -> dict[int, int]:
    """By inode, for our network namespace. Empty where the kernel does not offer it."""
    peers: dict[int, int] = {}
    request = struct.pack("BBxxIII8x", socket.AF_UNIX, 0, 0xFFFFFFFF, 0, _SHOW_PEER)
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as link:
            link.settimeout(1)
            link.send(struct.pack("IHH8x", 16 + len(request), _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST) + request)
            while collect_peers(link.recv(1 << 16), peers):
                pass
    except OSError:
        pass
    return peers


def collect_peers(data: bytes, peers: dict[int, int]) -> bool:
    """Whether more is to come."""
    start = 0
    while start + _ATTRIBUTES_AT <= len(data):
        length, kind = struct.unpack_from("IH", data, start)
        if kind != _SOCK_DIAG_BY_FAMILY or length < _ATTRIBUTES_AT:
            return False
        if length >= _ATTRIBUTES_AT + 8 and start + length <= len(data):
            _, attribute, peer = struct.unpack_from("HHI", data, start + _ATTRIBUTES_AT)  # the only one asked for
            if attribute == _PEER:
                peers[struct.unpack_from("I", data, start + _INODE_AT)[0]] = peer
        start += length + 3 & ~3
    return 0 < start == len(data)
