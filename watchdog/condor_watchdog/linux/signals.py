"""Signals for processes that we started ourselves. The hook never signals a job."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

import psutil


def signal_all(processes: Iterable[psutil.Process], number: int) -> None:
    """psutil spares a process that has taken over the pid of one that ended."""
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)
