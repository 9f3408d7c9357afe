"""When a file was created. `os.stat` does not tell on Linux."""

from __future__ import annotations

import ctypes
import struct

_AT_EMPTY_PATH = 0x1000
_STATX_BTIME = 0x800
_BTIME_AT = 80


def birth_time(descriptor: int) -> float | None:
    """Epoch seconds; None where the C library or the file system does not know."""
    statx = getattr(ctypes.CDLL(None), "statx", None)
    answer = ctypes.create_string_buffer(256)
    if statx is None or statx(descriptor, b"", _AT_EMPTY_PATH, _STATX_BTIME, answer) != 0:
        return None
    (known,) = struct.unpack_from("I", answer)
    seconds, nanoseconds = struct.unpack_from("qI", answer, _BTIME_AT)
    return seconds + nanoseconds / 1e9 if known & _STATX_BTIME and seconds else None
