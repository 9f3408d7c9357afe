"""Signals for, and searches among, processes that may end by themselves at any moment."""

from contextlib import suppress

import psutil


def kill_all(processes):
    """The death of one can end the next, as a schedd's does its shadows. The first must still be there."""
    first, *others = processes
    first.kill()
    for process in others:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def arguments_of(process):
    with suppress(psutil.NoSuchProcess):
        return process.cmdline()
    return []
