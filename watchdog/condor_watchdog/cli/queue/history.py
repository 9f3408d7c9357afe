"""Reads the history as a stream, newest first. The bindings give only a list, and only what the schedd will scan."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Generator
from contextlib import closing

from ..terminal import CommandError
from .records import Reader, Record, number
from .schedd import Schedd

_LIMIT_KNOB = "HISTORY_HELPER_MAX_HISTORY"
_USUAL_LIMIT = 50_000  # before HTCondor 24.12
# The history is in the order of leaving the queue, which a job that waits for its owner does long after its end.
_OLD_IN_A_ROW = 1000
DATES = ["EnteredCurrentStatus", "CompletionDate"]


class History:
    def __init__(self, schedd: Schedd) -> None:
        self._schedd = schedd
        self._has_limit = schedd.is_remote  # only the files themselves can be read to their end
        self._has_passed_start = False
        self._scanned = 0
        self.oldest = 0.0  # of the records that `since` gave

    def records(self, constraint: str, reader: Reader, most: int = -1) -> Generator[Record, None, None]:
        if tool := self._schedd.tool("condor_history"):
            words = ["-jsonl", "-attributes", ",".join(reader.attributes)]
            words += ["-constraint", constraint] * (constraint != "true") + ["-limit", str(most)] * (most > 0)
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

    def since(self, start: float, constraint: str, reader: Reader) -> Generator[Record, None, None]:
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
        """The schedd's scan limit, if that has kept records since `start` from us; else 0."""
        if not self._has_limit or self._has_passed_start:
            return 0
        limit = self._limit()
        if not self._scanned:  # the schedd does not say how far it has looked, so the records must be counted
            for _ in self.since(start, "true", Reader(DATES)):
                pass
        return limit if self._scanned >= limit and not self._has_passed_start else 0

    def _limit(self) -> int:
        tool = self._schedd.tool("condor_config_val", "-address")
        answer = tool and subprocess.run([*tool, "-schedd", _LIMIT_KNOB], capture_output=True).stdout.strip()
        return int(answer) if answer and answer.isdigit() else _USUAL_LIMIT


def cut_in_words(limit: int) -> str:
    return f"the schedd looks at only its latest {limit:,} history records ({_LIMIT_KNOB})"
