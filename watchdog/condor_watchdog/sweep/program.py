"""The sweep's own code: loaded once for all ticks, and given up for a newer one.

It is all kept in memory, so that no tick misses a module that has been removed, or mixes two releases.
"""

from __future__ import annotations

import marshal
import os
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import is_dataclass
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any, cast

from ..condor.ad import Ad
from ..condor.site import Site
from ..linux.procfs import Proc
from ..probes.logs.volatile import Masker, time_spans
from ..storage.codec import restore
from ..tick.attributes import progress_value
from ..tick.options import read_options

# What the tick of a healthy job loads late. The rest of a diagnosis is left to the rare tick that needs it.
PRELOADED = ("re2", ".diagnosis.waits", ".probes.spin.probe", ".probes.network.watch")
_PACKAGE = __name__.partition(".")[0]
_USUAL_SETTINGS = b'WatchdogStallTimeout = "1h30m"\nWatchdogErrorPattern = "FATAL|[Ee]rror"\nWatchdogFiles = "a b, c"'
_NO_PART_OF_A_TICK = (".cli",)


def load() -> None:
    """Loads the code, and fills the caches that every tick would fill anew."""
    for name in PRELOADED:
        with suppress(ImportError):  # the tick that needs it will say so
            import_module(name, _PACKAGE)
    keep_in_memory(_PACKAGE)
    with suppress(ImportError):
        read_options(Ad.parse(_USUAL_SETTINGS), Site())
    progress_value("1")
    list(time_spans(Masker(0, 0).mask(b"still waiting, since request 4bf92f35 has failed")))
    for module in [module for name, module in sys.modules.items() if name.startswith(_PACKAGE)]:
        for kind in vars(module).values():
            if isinstance(kind, type) and (is_dataclass(kind) or issubclass(kind, tuple)):
                with suppress(Exception):  # it fails, but has by then made the reader of a class that is stored
                    restore(kind, None)


class Program:
    """Notices an upgrade."""

    def __init__(self, configured: str) -> None:
        self._configured = configured
        # A missing file means that an upgrade is under way, so only files that every release has will do.
        self._files = [os.path.abspath(sys.argv[0]), str(import_module(_PACKAGE).__file__)]
        self._loaded = self._latest = self._stamps()

    def successor(self, configured: str) -> list[str]:
        """Returns the command that should take over, if any. The master itself does not act on a new path or file."""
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


class _Snapshot:
    """A finder and loader of the import system."""

    def __init__(self, package: str) -> None:
        self._modules: dict[str, tuple[ModuleSpec, bytes]] = {}
        for name in _modules_under(package):
            if name not in sys.modules and (spec := find_spec(name)):
                self._modules[name] = spec, marshal.dumps(cast(Any, spec.loader).get_code(name))
                spec.loader = self  # type: ignore[assignment]

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return self._modules[name][0] if name in self._modules else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(marshal.loads(self._modules[module.__name__][1]), vars(module))


def keep_in_memory(package: str) -> None:
    sys.meta_path.insert(0, _Snapshot(package))


def _modules_under(package: str) -> Iterator[str]:
    for found in pkgutil.iter_modules(import_module(package).__path__, package + "."):
        if not found.ispkg:
            yield found.name
        elif not found.name.endswith(_NO_PART_OF_A_TICK):
            yield from _modules_under(found.name)
