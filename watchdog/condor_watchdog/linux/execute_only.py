"""Runs a program so that its user cannot look into it.

The kernel makes a process that may not read its own executable non-dumpable, from its first instruction on. Other
processes of that user are then denied its memory and its environment.
"""

from __future__ import annotations

import ctypes
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress

EXECUTE_ONLY = 0o111
_PR_GET_DUMPABLE = 3
_MFD_EXEC = 0x10  # from Linux 6.3 on, where a memfd may not be executable by default
_libc = ctypes.CDLL(None)


def is_dumpable() -> bool:
    return bool(_libc.prctl(_PR_GET_DUMPABLE, 0, 0, 0, 0) == 1)


def execute_only_copy(program: str, folders: list[str]) -> int | None:
    """Returns the descriptor of a nameless copy that can be run, in memory or else in one of the folders."""
    for writing in _nameless_files(folders):
        with suppress(OSError), open(writing, "wb") as copy, open(program, "rb") as original:
            shutil.copyfileobj(original, copy)
            os.fchmod(writing, EXECUTE_ONLY)
            if os.access(f"/proc/self/fd/{writing}", os.X_OK):
                return os.open(f"/proc/self/fd/{writing}", os.O_PATH)  # a file that is open for writing cannot be run
    return None


def _nameless_files(folders: list[str]) -> Iterator[int]:
    for flags in (_MFD_EXEC, 0):
        if (descriptor := _libc.memfd_create(b"program", flags)) >= 0:
            yield descriptor
    for folder in folders:
        with suppress(OSError):
            yield os.open(folder, os.O_TMPFILE | os.O_WRONLY | os.O_EXCL, 0o200)
