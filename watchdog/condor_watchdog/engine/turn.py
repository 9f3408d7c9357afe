"""The right to tick one job, which one process has at a time."""

from __future__ import annotations

import os

from ..storage.folder import StateFolder

TICK_LOCK = "lock"


class Turn:
    def __init__(self, is_kept: bool = False) -> None:
        """A turn that is kept between ticks leaves no room for another route."""
        self._is_kept = is_kept
        self._lock: int | None = None

    def take(self, folder: StateFolder) -> bool:
        if self._lock is not None and os.fstat(self._lock).st_nlink == 0:  # the job has removed the folder
            self._release()
        if self._lock is None:
            self._lock = folder.lock(TICK_LOCK)
        return self._lock is not None

    def end(self) -> None:
        if not self._is_kept:
            self._release()

    def _release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
        self._lock = None
