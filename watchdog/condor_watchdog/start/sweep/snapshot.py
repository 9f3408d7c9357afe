"""The package's code as it was when the sweep started, for the modules that only a rare tick imports.

With it no tick misses a module that has been removed since, or mixes the modules of two releases.
"""

from __future__ import annotations

import marshal
import pkgutil
import sys
from collections.abc import Iterator
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any, cast

_NO_PART_OF_A_TICK = (".cli", ".start.run")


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
