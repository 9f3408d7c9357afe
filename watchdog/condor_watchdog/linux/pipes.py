"""Stdin for a child, which needs no disk and never makes us wait. Some builds of Python lack `memfd_create`."""

from __future__ import annotations

import os


def pipe_with(data: bytes) -> int:
    """Returns the reading end of a pipe that gives `data`."""
    reading, writing = os.pipe()
    try:
        os.set_blocking(writing, False)
        rest = data[os.write(writing, data) :]
        if rest and os.fork() == 0:  # the pipe is full, so a child waits for the reader in our place
            try:
                for descriptor in (reading, 1, 2):
                    os.close(descriptor)
                os.set_blocking(writing, True)
                with open(writing, "wb") as pipe:
                    pipe.write(rest)
            finally:
                os._exit(0)
    finally:
        os.close(writing)
    return reading
