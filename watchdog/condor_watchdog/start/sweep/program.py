"""The sweep's own code: loaded once for all ticks, and given up for a newer one."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from dataclasses import is_dataclass
from importlib import import_module

from ...condor.ad import Ad
from ...condor.site import Site
from ...engine.options import read_options
from ...linux.proc import Proc
from ...report.results import progress_value
from ...storage.codec import restore
from .snapshot import keep_in_memory

# What the tick of a healthy job loads only when it needs it. The rest is left to the rare tick that does.
PRELOADED = (
    "re2",
    ".condor.gpu_monitor",
    ".decoding",
    ".engine.all_settings",
    ".engine.parallel",
    ".probes.user.script",
    ".probes.logs.follow",
    ".probes.logs.repeats",
    ".probes.spinning.usage",
    ".probes.waits.reader",
    ".probes.waits.account",
    ".linux.birth",
    ".linux.tcp",
)
_PACKAGE = __name__.partition(".")[0]
_USUAL_SETTINGS = b'WatchdogStallTimeout = "1h30m"\nWatchdogErrorPattern = "FATAL|[Ee]rror"\nWatchdogFiles = "a b, c"'


def load() -> None:
    """Also fills the caches that every tick would fill anew."""
    for name in PRELOADED:
        with suppress(ImportError):  # the tick that needs it will say so
            import_module(name, _PACKAGE)
    keep_in_memory(_PACKAGE)
    with suppress(ImportError):
        read_options(Ad.parse(_USUAL_SETTINGS), Site())
    progress_value("1")
    for module in [module for name, module in sys.modules.items() if name.startswith(_PACKAGE)]:
        for kind in vars(module).values():
            if isinstance(kind, type) and (is_dataclass(kind) or issubclass(kind, tuple)):
                with suppress(Exception):  # it fails, but has by then made the reader of a class that is stored
                    restore(kind, None)


class Program:
    """Notices an upgrade."""

    def __init__(self, configured: str) -> None:
        self._configured = configured
        self._files = [os.path.abspath(sys.argv[0]), __file__]
        self._loaded = self._latest = self._stamps()

    def successor(self, configured: str) -> list[str]:
        """The command that should take over, if any. The master itself does not act on a new path or file."""
        if configured and configured != self._configured:
            self._configured = configured
            return [configured]
        earlier, self._latest = self._latest, self._stamps()
        is_whole = self._latest == earlier and self._latest.keys() >= self._loaded.keys()
        if not is_whole or self._latest == self._loaded:
            return []
        self._loaded = self._latest
        return [sys.executable, *os.fsdecode(Proc().read_all("self/cmdline")).split("\0")[1:-1]]

    def _stamps(self) -> dict[str, tuple[int, int]]:
        stamps = {}
        for path in self._files:
            with suppress(OSError):
                status = os.stat(path)
                stamps[path] = status.st_ino, status.st_mtime_ns
        return stamps
