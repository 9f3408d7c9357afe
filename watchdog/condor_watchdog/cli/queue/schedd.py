"""Asks a schedd for its queue and its history: by the bindings, and by HTCondor's tools for what those cannot do.

The history is read as a stream, newest first. The bindings give only a list, and only what the schedd will scan.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any, TypeVar

from .. import bindings
from ..terminal import CommandError, complain
from .records import Record, RecordReader, number

T = TypeVar("T")

_OTHERS = " (-name and -pool choose another)"
_LIMIT_KNOB = "HISTORY_HELPER_MAX_HISTORY"
_USUAL_LIMIT = 50_000  # before HTCondor 24.12
# The history is in the order of leaving the queue, which a job that waits for its owner does long after its end.
_OLD_IN_A_ROW = 1000
DATES = ["EnteredCurrentStatus", "CompletionDate"]


class Schedd:
    def __init__(self, arguments: argparse.Namespace, name: str = "") -> None:
        self._htcondor = htcondor = bindings.with_config()
        self._errors = (htcondor.HTCondorException, OSError, RuntimeError, ValueError)
        self._name, self._pool = name or arguments.schedd, arguments.pool
        self._address = ""
        self.label = f"the schedd {self._name}" if self._name else "the local schedd"
        self.is_remote = bool(self._name or self._pool or htcondor.param.get("SCHEDD_HOST"))

    def queue(self, constraint: str, attributes: list[str]) -> Any:
        return self._ask(lambda: self._connect().query(constraint, attributes))

    def history(self, constraint: str, attributes: list[str], most: int) -> Any:
        """Returns the history's ads all at once, and only from the latest HISTORY_HELPER_MAX_HISTORY records."""
        return self._ask(lambda: self._connect().history(constraint, attributes, most))

    def hosts(self, constraint: str) -> set[str]:
        """Returns the startds that match. A dynamic slot may be too new for the collector, or its ad too old."""
        try:
            slots = self._collector().query(
                self._htcondor.AdType.Startd, f"{constraint} && DynamicSlot =!= true", ["Name"]
            )
        except self._errors:
            return set()
        return {str(slot.get("Name")).split("@", 1)[-1] for slot in slots}

    def names_in_pool(self) -> list[str]:
        self.label = "the collector for the pool's schedds"
        ads = self._ask(lambda: self._collector().locateAll(self._htcondor.DaemonType.Schedd))
        return sorted(str(ad["Name"]) for ad in ads)

    def tool(self, name: str, flag: str = "-name") -> list[str]:
        """Returns the start of a command for this schedd; empty where HTCondor's tools are not installed."""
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
                raise CommandError(f"cannot ask {self.label}: {error}{_OTHERS}") from None


def ask_each(arguments: argparse.Namespace, question: Callable[[Schedd], T]) -> tuple[dict[str, T], list[str]]:
    """Returns each schedd's answer by its name, and the names of those that gave none. Only -global asks several."""
    if not arguments.every_schedd:
        return {"": question(Schedd(arguments))}, []
    if arguments.schedd:
        raise CommandError("-global and -name exclude each other", 2)
    answers, unanswered = {}, []
    for name in Schedd(arguments).names_in_pool():
        try:
            answers[name] = question(Schedd(arguments, name))
        except CommandError as error:
            complain(str(error).removesuffix(_OTHERS))
            unanswered.append(name)
    if not answers:
        raise CommandError("no schedd of the pool has answered")
    return answers, unanswered


class History:
    def __init__(self, schedd: Schedd) -> None:
        self._schedd = schedd
        self._has_limit = schedd.is_remote  # only the files themselves can be read to their end
        self._has_passed_start = False
        self._scanned = 0
        self.oldest = 0.0  # of the records that `since` gave

    def records(self, constraint: str, reader: RecordReader, most: int = -1) -> Generator[Record, None, None]:
        if tool := self._schedd.tool("condor_history"):
            words = ["-jsonl", "-attributes", ",".join(reader.attributes)]
            words += ["-constraint", constraint] if constraint != "true" else []
            words += ["-limit", str(most)] if most > 0 else []
            count = 0
            with tempfile.TemporaryFile("w+", errors="replace") as complaints:
                with subprocess.Popen(
                    tool + words, stdout=subprocess.PIPE, stderr=complaints, encoding="utf-8", errors="replace"
                ) as process:
                    try:
                        for line in process.stdout or ():
                            if line.startswith("{") and line.endswith("}\n"):
                                count += 1
                                yield reader.from_json(line)
                        process.wait()
                    finally:
                        process.kill()
                if process.returncode == 0:
                    return
                if count:
                    complaints.seek(0)
                    raise CommandError(f"the history broke off: {' '.join(complaints.read(500).split())}")
        self._has_limit = True  # no tool here, or files that only the schedd may read
        yield from map(reader.from_ad, self._schedd.history(constraint, reader.attributes, most))

    def since(self, start: float, constraint: str, reader: RecordReader) -> Generator[Record, None, None]:
        old = 0
        with closing(self.records(constraint, reader)) as records:
            for record in records:
                self._scanned += constraint == "true"
                ended = number(record, DATES[0]) or number(record, DATES[1])
                old = old + 1 if 0 < ended < start else 0
                if old >= _OLD_IN_A_ROW:
                    break
                if not old:
                    self.oldest = min(self.oldest or ended, ended or self.oldest)
                    yield record
        self._has_passed_start = old > 0

    def cut_at(self, start: float = 0) -> int:
        """Returns the schedd's scan limit, if that has kept records since `start` from us; else 0."""
        if not self._has_limit or self._has_passed_start:
            return 0
        limit = self._limit()
        if not self._scanned:  # the schedd does not say how far it has looked, so the records must be counted
            for _ in self.since(start, "true", RecordReader(DATES)):
                pass
        return limit if self._scanned >= limit and not self._has_passed_start else 0

    def _limit(self) -> int:
        tool = self._schedd.tool("condor_config_val", "-address")
        answer = tool and subprocess.run([*tool, "-schedd", _LIMIT_KNOB], capture_output=True).stdout.strip()
        return int(answer) if answer and answer.isdigit() else _USUAL_LIMIT


def cut_in_words(limit: int) -> str:
    return f"the schedd looks at only its latest {limit:,} history records ({_LIMIT_KNOB})"
