"""A network namespace for the calling thread and all that it starts, so that no test hears another's connections."""

import ctypes
import fcntl
import socket
import struct

_CLONE_NEWNET = 0x40000000
_SET_FLAGS, _SET_MTU = 0x8914, 0x8922
_UP_AND_RUNNING = 0x41


def enter_own_network():
    """Returns whether this machine allows it."""
    if ctypes.CDLL(None).unshare(_CLONE_NEWNET):
        return False
    _set_loopback(_SET_FLAGS, _UP_AND_RUNNING)
    return True


def set_mtu(size):
    """Only after `enter_own_network`."""
    _set_loopback(_SET_MTU, size)


def _set_loopback(request, value):
    with socket.socket() as link:
        fcntl.ioctl(link, request, struct.pack("16si20x", b"lo", value))
