"""The hook's folder. The job can write there, so no link is followed and whatever is spoiled is replaced."""

from __future__ import annotations

import errno
import fcntl
import os
import stat
import time
from contextlib import suppress
from typing import TypeVar

from .. import limits
from ..text import clean
from .codec import parse_json, restore

T = TypeVar("T")
_NAME = ".condor_watchdog"
_LOG = "hook.log"
_CAREFULLY = os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


class Unwritable(OSError):
    """The folder takes no file."""


def folder_path(home: str) -> str:
    return os.path.join(os.path.abspath(home), _NAME)


class StateFolder:
    def __init__(self, home: str) -> None:
        self.path = folder_path(home)
        with suppress(FileNotFoundError, IsADirectoryError):  # new, or another hook has mended it
            status = os.lstat(self.path)
            if not stat.S_ISDIR(status.st_mode):
                os.unlink(self.path)
            elif status.st_mode & 0o700 != 0o700:
                os.chmod(self.path, 0o700)
        with suppress(FileExistsError):
            os.mkdir(self.path, 0o700)
        self.descriptor = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)

    def close(self) -> None:
        os.close(self.descriptor)

    def lock(self, name: str) -> int | None:
        """Returns a descriptor that holds the lock; None where another process has it."""
        try:
            descriptor = self._open(name, os.O_RDWR | os.O_CREAT)
        except OSError as error:
            raise Unwritable(*error.args) from error
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            os.close(descriptor)
            if isinstance(error, BlockingIOError):
                return None
            raise
        return descriptor

    def read(self, name: str, most: int) -> bytes | None:
        """Returns an entry's content, or None where there is none. Raises ValueError where it was spoiled."""
        try:
            status = self._status(name)
        except FileNotFoundError:
            return None
        if not _is_sound(status) or status.st_size > most:
            raise ValueError("it is too large" if _is_sound(status) else "it is no plain file")
        with open(self._open(name, os.O_RDONLY), "rb") as file:
            return file.read(status.st_size)

    def load(self, name: str, kind: type[T], most: int = limits.MIB) -> T | None:
        """Returns an entry that is JSON; None where there is none, or it was spoiled."""
        try:
            return restore(kind, parse_json(self.read(name, most) or b""))
        except (OSError, ValueError):
            return None

    def write(self, name: str, data: bytes) -> None:
        """Writes all or nothing. Callers hold a lock, so one temporary name will do."""
        temporary = name + ".new"
        try:
            self.remove(temporary)
            with open(self._open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL), "wb") as file:
                file.write(data)
            self._remove_if_spoiled(name)
            os.rename(temporary, name, src_dir_fd=self.descriptor, dst_dir_fd=self.descriptor)
        except OSError as error:
            with suppress(OSError):
                self.remove(temporary)
            raise Unwritable(*error.args) from error

    def log_traceback(self) -> None:
        from traceback import format_exc

        self.log(format_exc())

    def remove(self, name: str) -> None:
        try:
            os.unlink(name, dir_fd=self.descriptor)
        except FileNotFoundError:
            pass
        except IsADirectoryError:
            aside = os.path.join(self.path, f"spoiled-{time.time_ns()}")
            os.rename(name, aside, src_dir_fd=self.descriptor)  # this works even where emptying it does not
            from shutil import rmtree  # it takes 2 ms to import, and is all but never needed

            rmtree(aside, ignore_errors=True)

    def remove_spoiled(self) -> None:
        """Removes the spoiled entries that this tick has had no use for."""
        with os.scandir(self.descriptor) as listing:
            names = [entry.name for _, entry in zip(range(100), listing)]
        for name in names:
            if name.endswith(("lock", ".json", ".new", ".log", ".old")):
                self._remove_if_spoiled(name)

    def log(self, message: str) -> None:
        stamp = time.strftime("%Y-%m-%d %H:%M:%S ")
        lines = "".join(f"{stamp}{clean(line)[:2000]}\n" for line in message.split("\n")[:100])
        with suppress(OSError):  # the log is a help, never a reason to fail
            with open(self._open(_LOG, os.O_WRONLY | os.O_CREAT | os.O_APPEND), "ab") as file:
                full = file.tell() + len(lines) > limits.HOOK_LOG_BYTES
                file.write(lines.encode())
            if full:
                self.remove(_LOG + ".old")
                os.rename(_LOG, _LOG + ".old", src_dir_fd=self.descriptor, dst_dir_fd=self.descriptor)

    def _status(self, name: str) -> os.stat_result:
        return os.stat(name, dir_fd=self.descriptor, follow_symlinks=False)

    def _remove_if_spoiled(self, name: str) -> None:
        try:
            status = self._status(name)
        except FileNotFoundError:
            return
        if not _is_sound(status) or (name.startswith(_LOG) and status.st_size > 2 * limits.HOOK_LOG_BYTES):
            self.remove(name)

    def _open(self, name: str, flags: int) -> int:
        self._remove_if_spoiled(name)
        descriptor = os.open(name, flags | _CAREFULLY, 0o600, dir_fd=self.descriptor)
        if not _is_sound(os.fstat(descriptor)):
            os.close(descriptor)
            raise OSError(errno.EINVAL, f"{name} keeps being replaced")
        return descriptor


def _is_sound(status: os.stat_result) -> bool:
    """Returns whether it is a plain file of ours with one name. A second link may be the job's own results."""
    usable = os.geteuid() in (0, status.st_uid) and status.st_mode & 0o600 == 0o600
    return stat.S_ISREG(status.st_mode) and status.st_nlink <= 1 and usable
