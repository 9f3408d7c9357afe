"""Asks a schedd: through the bindings, and through HTCondor's own tools for what the bindings cannot do."""

from __future__ import annotations

import argparse
import os
import shutil
from collections.abc import Callable
from typing import Any

from .. import bindings
from ..terminal import CommandError


class Schedd:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._htcondor = htcondor = bindings.with_config()
        self._errors = (htcondor.HTCondorException, OSError, RuntimeError, ValueError)
        self._name, self._pool = arguments.schedd, arguments.pool
        self._address = ""
        self.label = f"the schedd {self._name}" if self._name else "the local schedd"
        self.is_remote = bool(self._name or self._pool or htcondor.param.get("SCHEDD_HOST"))

    def queue(self, constraint: str, attributes: list[str]) -> Any:
        return self._ask(lambda: self._connect().query(constraint, attributes))

    def history(self, constraint: str, attributes: list[str], most: int) -> Any:
        """All at once, and only from the latest HISTORY_HELPER_MAX_HISTORY records."""
        return self._ask(lambda: self._connect().history(constraint, attributes, most))

    def hosts_without_watchdog(self) -> set[str]:
        """By the startd's name, since a dynamic slot may be too new for the collector, or its ad too old."""
        wanted = "HasWatchdog =!= true && DynamicSlot =!= true"
        try:
            slots = self._collector().query(self._htcondor.AdType.Startd, wanted, ["Name"])
        except self._errors:
            return set()
        return {str(slot.get("Name")).split("@", 1)[-1] for slot in slots}

    def tool(self, name: str, flag: str = "-name") -> list[str]:
        """The start of a command for this schedd; empty where HTCondor's tools are not installed."""
        folders = [os.environ.get("PATH", os.defpath), *filter(None, [self._htcondor.param.get("BIN")])]
        path = shutil.which(name, path=os.pathsep.join(folders))
        if path and self.is_remote and not self._address:
            self._ask(self._connect)
        return [path, *([flag, self._address] if self._address else [])] if path else []

    def _collector(self) -> Any:
        return self._htcondor.Collector(self._pool) if self._pool else self._htcondor.Collector()

    def _connect(self) -> Any:
        if not (self._name or self._pool):
            return self._htcondor.Schedd()
        location = self._collector().locate(self._htcondor.DaemonType.Schedd, *filter(None, [self._name]))
        if location is None:
            raise ValueError("the collector does not know it")
        self._address = str(location["MyAddress"])
        return self._htcondor.Schedd(location)

    def _ask(self, question: Callable[[], Any]) -> Any:
        try:
            return question()
        except self._errors as error:
            # New bindings cannot authenticate by FS to an older daemon. Most pools let anyone read the queue.
            self._htcondor.param["SEC_CLIENT_AUTHENTICATION"] = "NEVER"
            self._htcondor.param["SEC_CLIENT_ENCRYPTION"] = self._htcondor.param["SEC_CLIENT_INTEGRITY"] = "OPTIONAL"
            try:
                return question()
            except self._errors:
                raise CommandError(f"cannot ask {self.label}: {error} (-name and -pool choose another)") from None
