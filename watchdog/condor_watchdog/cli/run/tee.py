"""Keeps a copy of a command's output for the patterns to read. A file stays the command's own, and is read back."""

from __future__ import annotations

import fcntl
import os
import re
import select
import signal
import stat
import struct
import termios
import time
from contextlib import suppress
from typing import NamedTuple

from .children import fork

_ROTATE_BYTES = 256 << 20  # one older copy is kept, which the log probe follows
_OUR_REPORT = rb"condor_watchdog: [^\n]*\n"
_CHUNK_BYTES = 1 << 20
ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)


class Tap(NamedTuple):
    """One destination. Where stdout and stderr share it, they share the way there too, and so keep their order."""

    streams: tuple[int, ...]
    copy: str
    is_file: bool


def find_taps(workspace: str) -> list[Tap]:
    """Returns a tap for each output, but for one that refuses writes: the command must meet that refusal itself."""
    is_shared = _is_open(1) and _is_open(2) and os.path.sameopenfile(1, 2)
    taps = []
    for streams, name in [((1, 2), "stdout")] if is_shared else [((1,), "stdout"), ((2,), "stderr")]:
        if _is_open(streams[0]) and (way := _way_to_tap(streams[0])):
            taps.append(Tap(streams, os.path.join(workspace, name), way == "file"))
    return taps


def _is_open(stream: int) -> bool:
    return os.get_inheritable(stream) and fcntl.fcntl(stream, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY


def _way_to_tap(stream: int) -> str:
    status = os.fstat(stream)
    if stat.S_ISREG(status.st_mode):
        return "file" if os.access(f"/proc/self/fd/{stream}", os.R_OK) else "pipe"
    if stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode):
        return "" if _poll({stream: 0}, 0) else "pipe"
    return "pipe" if os.isatty(stream) or status.st_rdev == os.stat(os.devnull).st_rdev else ""


class Tee:
    def __init__(self, taps: list[Tap], interval: float) -> None:
        """Each tap gets a process, so that a slow reader of one output does not hold up the other."""
        self.redirections: dict[int, int] = {}
        ended, self._ended = os.pipe()
        self._drained, drained = os.pipe()
        for tap in taps:
            with suppress(OSError):
                open(tap.copy, "ab").close()
            if tap.is_file:
                self._start_reader(tap, ended, min(interval / 4, 1))
            else:
                self._start_copier(tap, ended, drained)
        os.close(ended)
        os.close(drained)

    def _start_reader(self, tap: Tap, ended: int, pause: float) -> None:
        stream = tap.streams[0]
        file = os.open(f"/proc/self/fd/{stream}", os.O_RDONLY)
        appends = fcntl.fcntl(stream, fcntl.F_GETFL) & os.O_APPEND
        os.lseek(file, os.fstat(file).st_size if appends else os.lseek(stream, 0, os.SEEK_CUR), os.SEEK_SET)
        fork(lambda: _read_back(file, tap.copy, ended, pause), keeping=(file, ended))
        os.close(file)

    def _start_copier(self, tap: Tap, ended: int, drained: int) -> None:
        reading, writing = os.pipe()
        stream = tap.streams[0]
        fork(lambda: _copy(reading, stream, tap.copy, ended, drained), keeping=(reading, stream, ended, drained))
        os.close(reading)
        self.redirections |= dict.fromkeys(tap.streams, writing)

    def hand_over(self) -> None:
        """Closes our copies of the command's ends."""
        for descriptor in set(self.redirections.values()):
            os.close(descriptor)

    def finish(self, seconds: float) -> None:
        """Waits until all that the command wrote has been passed on. What its children write later still will be."""
        os.close(self._ended)
        deadline = time.monotonic() + seconds
        while not _poll({self._drained: select.POLLIN}, 0.1) and time.monotonic() < deadline:
            if signal.sigpending().intersection(ENDING_SIGNALS):  # so a reader that never reads cannot keep us
                deadline = min(deadline, time.monotonic() + 1)


def _read_back(descriptor: int, copy: str, ended: int, pause: float) -> int:
    """Copies what the command writes to a file. Our own report may share the file, and is left out."""
    with open(descriptor, "rb") as file:
        while not _poll({ended: select.POLLIN}, pause):
            if os.fstat(descriptor).st_size < file.tell():
                file.seek(0)
            while (data := file.read(_CHUNK_BYTES)) and not _poll({ended: select.POLLIN}, 0):
                _keep(copy, re.sub(_OUR_REPORT, b"", data + file.readline(_CHUNK_BYTES)))
    return 0


def _copy(pipe: int, stream: int, copy: str, ended: int, drained: int) -> int:
    """Copies for as long as anything holds the pipe. After that the command meets a closed pipe, as it would have."""
    os.chdir("/")
    while stream not in (ready := _poll({pipe: select.POLLIN, stream: 0, ended: select.POLLIN})):
        if ended in ready:
            (waiting,) = struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))
            _pass_on(stream, os.read(pipe, waiting))
            os.close(drained)
            while stream not in _poll({pipe: select.POLLIN, stream: 0}) and (data := os.read(pipe, _CHUNK_BYTES)):
                _pass_on(stream, data)
            break
        if not (data := os.read(pipe, _CHUNK_BYTES)):
            break
        _keep(copy, data)
        _pass_on(stream, data)
    return 0


def _keep(path: str, data: bytes, mode: str = "r+b") -> None:
    """It makes no file anew, since the folder may be in the middle of its removal."""
    with suppress(OSError):  # a full disk of ours must not cost the command its output
        with open(path, mode) as copy:
            cut = data.rfind(b"\n") + 1 if copy.seek(0, os.SEEK_END) > _ROTATE_BYTES else 0
            copy.write(data[:cut] if cut else data)
        if cut:
            os.replace(path, path + ".1")
            _keep(path, data[cut:], "ab")


def _pass_on(stream: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(stream, data) :]
        except BlockingIOError:
            _poll({stream: select.POLLOUT})


def _poll(events: dict[int, int], seconds: float | None = None) -> set[int]:
    """Returns the descriptors that are ready. One with no event is so only once its other end has gone."""
    poll = select.poll()
    for descriptor, wanted in events.items():
        poll.register(descriptor, wanted)
    return {descriptor for descriptor, _ in poll.poll(None if seconds is None else 1000 * seconds)}
