"""Passes a command's output on, and keeps a copy for the patterns to read."""

from __future__ import annotations

import os
import select

_ROTATE_BYTES = 256 << 20  # one older copy is kept, which the log probe follows
_DRAIN_READS = 64


class Tee:
    def __init__(self, copies: list[str]) -> None:
        self._copies = copies
        self._pipes = [os.pipe() for _ in copies]
        self._stop_reading, self._stop_writing = os.pipe()

    def redirections(self) -> list[tuple[int, int, int]]:
        return [(os.POSIX_SPAWN_DUP2, writing, stream) for stream, (_, writing) in enumerate(self._pipes, 1)]

    def hand_over(self) -> None:
        """In the parent, once the command and the copier have their ends."""
        for pipe in self._pipes:
            os.close(pipe[0])
            os.close(pipe[1])

    def finish(self) -> None:
        """A child that the command left behind may hold the pipes for ever, so the copier is told."""
        os.write(self._stop_writing, b".")

    def copy(self) -> int:
        streams = {}
        for stream, (reading, writing) in enumerate(self._pipes, 1):
            os.close(writing)
            streams[reading] = stream
        reads_left = _DRAIN_READS
        while streams and reads_left:
            ready = select.select([*streams, self._stop_reading], [], [])[0]
            if ready == [self._stop_reading]:
                break
            reads_left -= self._stop_reading in ready
            for pipe in filter(streams.__contains__, ready):
                data = os.read(pipe, 1 << 16)
                self._keep(self._copies[streams[pipe] - 1], data)
                if not data or not _pass_on(streams[pipe], data):
                    os.close(pipe)  # the command meets the closed pipe that it would have met without us
                    del streams[pipe]
        return 0

    @staticmethod
    def _keep(path: str, data: bytes) -> None:
        try:
            with open(path, "ab") as copy:
                cut = data.rfind(b"\n") + 1 if copy.tell() > _ROTATE_BYTES else 0
                copy.write(data[:cut] if cut else data)
            if cut:
                os.replace(path, path + ".1")
                Tee._keep(path, data[cut:])
        except OSError:
            pass  # a full disk must not cost the command its output


def _pass_on(stream: int, data: bytes) -> bool:
    try:
        while data:
            select.select([], [stream], [])
            data = data[os.write(stream, data) :]
    except OSError:
        return False
    return True
