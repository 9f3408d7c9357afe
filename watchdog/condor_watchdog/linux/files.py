"""Opens files below a folder without letting the kernel follow any link, and reads their time of creation.

The kernel would follow an absolute link from our root and not the job's, and a job can swap a folder for a link at
any moment. So each step starts from the descriptor of the folder before it.
"""

from __future__ import annotations

import ctypes
import errno
import os
import stat
import struct
from collections.abc import Iterator
from contextlib import contextmanager

_FOLDER = os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW
_MOST_OPEN_FOLDERS = 64
READING = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY  # a FIFO may have taken a file's place
_AT_EMPTY_PATH = 0x1000
_STATX_BTIME = 0x800
_BTIME_AT = 80


class FileTree:
    """The files below one folder. Paths are absolute within it, and have no `.`, `..` or link in them."""

    def __init__(self, top: str) -> None:
        """`top` itself may be a link only if it ends in a slash."""
        self._top = top
        self._folders: dict[str, int] = {}

    def lstat(self, path: str) -> os.stat_result:
        folder, name = self._folder_of(path)
        return os.stat(name, dir_fd=folder, follow_symlinks=False)

    def readlink(self, path: str) -> str:
        folder, name = self._folder_of(path)
        return os.readlink(name, dir_fd=folder)

    def open(self, path: str, flags: int = READING) -> int:
        folder, name = self._folder_of(path)
        return os.open(name, flags | os.O_NOFOLLOW, dir_fd=folder)

    @contextmanager
    def scandir(self, path: str) -> Iterator[Iterator[os.DirEntry[str]]]:
        descriptor = self.open(path, READING | os.O_DIRECTORY)
        try:
            with os.scandir(descriptor) as listing:
                yield listing
        finally:
            os.close(descriptor)

    def close(self) -> None:
        while self._folders:
            os.close(self._folders.popitem()[1])

    def _folder_of(self, path: str) -> tuple[int, str]:
        """Returns the descriptor of the folder that holds it, and its name there."""
        folder, _, name = path.rpartition("/")
        if ".." in path.split("/"):
            raise FileNotFoundError(path)
        if folder not in self._folders:
            if len(self._folders) >= _MOST_OPEN_FOLDERS:
                self.close()
            descriptor = os.open(self._top, _FOLDER)
            for part in filter(None, folder.split("/")):
                parent = descriptor
                try:
                    descriptor = os.open(part, _FOLDER, dir_fd=parent)
                finally:
                    os.close(parent)
            self._folders[folder] = descriptor
        return self._folders[folder], name or "."


def read_plain_file(path: str, most: int) -> tuple[bytes, os.stat_result]:
    """Returns the start and the status of a file that somebody else may have replaced, even by a link or a device."""
    if stat.S_ISREG(os.lstat(path).st_mode):  # merely opening a device or a FIFO can have an effect
        with open(os.open(path, READING | os.O_NOFOLLOW), "rb") as file:
            if stat.S_ISREG((status := os.fstat(file.fileno())).st_mode):
                return file.read(min(most, status.st_size)), status
    raise OSError(errno.EINVAL, "it is no plain file")


def birth_time(descriptor: int) -> float | None:
    """Returns when the file was created, or None where the C library or the file system does not know."""
    statx = getattr(ctypes.CDLL(None), "statx", None)
    answer = ctypes.create_string_buffer(256)
    if statx is None or statx(descriptor, b"", _AT_EMPTY_PATH, _STATX_BTIME, answer) != 0:
        return None
    (known,) = struct.unpack_from("I", answer)
    seconds, nanoseconds = struct.unpack_from("qI", answer, _BTIME_AT)
    return seconds + nanoseconds / 1e9 if known & _STATX_BTIME and seconds else None
