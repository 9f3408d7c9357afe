"""Asks a schedd for its queue and its history. The history is read as a stream, newest first."""

from __future__ import annotations

import argparse
import json
import os
import pwd
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from typing import Any, TypeVar

from ...condor.quoting import quote
from ...sweep.config import ToolError
from ...sweep.startd import read_address
from .. import bindings
from ..terminal import CommandError, complain
from .machines import Machine, machines_of
from .records import Record, RecordReader, number, parse_ad
from .tools import ads_of, knob, lines_of

T = TypeVar("T")

_OTHERS = " (-name and -pool choose another)"
_LIMIT_KNOB = "HISTORY_HELPER_MAX_HISTORY"
_USUAL_LIMIT = 50_000  # before HTCondor 24.12
# The history is in the order of leaving the queue, which a job that waits for its owner does long after its end.
_OLD_IN_A_ROW = 1000
DATES = ["EnteredCurrentStatus", "CompletionDate"]


class Schedd:
    def __init__(self, arguments: argparse.Namespace, name: str = "", address: str = "") -> None:
        name = name or arguments.schedd
        self.label = f"the schedd {name}" if name else "the local schedd"
        self._pool = ["-pool", arguments.pool] if arguments.pool else []
        # Without -name, condor_history reads this machine's files, whichever schedd condor_q would ask.
        name = name or knob("SCHEDD_HOST")
        name = name or (knob("SCHEDD_NAME") or knob("FULL_HOSTNAME") if self._pool else "")
        if name and not address:  # the tools take a name for a host's, and refuse one that DNS does not know
            with suppress(CommandError):
                address = self.addresses_in_pool().get(name, "")
        self.words = ["-name", address or name, *self._pool] if name else []  # that make a tool ask it
        # Only condor_q takes no address for a name.
        self._for_queue = ["-address", address, *self._pool] if address else self.words

    def queue(self, constraint: str, attributes: list[str], everyones: bool = True) -> list[Any]:
        """Returns the ads, with all of their attributes if none is named. Without `everyones`, condor_q chooses."""
        chosen = ["-attributes", ",".join([*attributes, "JobStatus", "NumJobCompletions"])] if attributes else []
        question = "condor_q", *self._for_queue, *["-allusers"] * everyones, "-constraint", constraint, *chosen
        try:
            return list(map(parse_ad, ads_of(*question)))
        except ToolError as error:
            raise self.failure(error) from None

    def machines(self) -> dict[str, Machine]:
        return machines_of(*self._pool)

    def addresses_in_pool(self) -> dict[str, str]:
        """Returns the address of each schedd by its name."""
        question = "condor_status", *self._pool, "-schedd", "-attributes", "Name,MyAddress"
        try:
            ads = list(map(json.loads, ads_of(*question)))
        except ToolError as error:
            raise CommandError(f"cannot ask the collector for the pool's schedds: {error}") from None
        return dict(sorted((str(ad.get("Name")), str(ad.get("MyAddress"))) for ad in ads))

    def failure(self, error: Exception) -> CommandError:
        return CommandError(f"cannot ask {self.label}: {error}{_OTHERS}")


def all_of(constraints: list[str] | None) -> str:
    for constraint in constraints or []:
        parse = bindings.classads().ExprTree
        try:
            parse(f"({constraint})")
        except Exception:  # each release of the bindings has a type of its own for this
            raise CommandError(f"the constraint {constraint!r} is no ClassAd expression", 2) from None
    return " && ".join(f"({each})" for each in constraints or []) or "true"


def callers_jobs() -> str:
    """Returns a constraint for the jobs that condor_q would show by default, since condor_history shows everyone's."""
    try:
        name = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return "true"
    superusers = {user.partition("@")[0] for user in knob("QUEUE_SUPER_USERS").replace(",", " ").split()}
    sees_all = name in ("root", *superusers) or knob("CONDOR_Q_ONLY_MY_JOBS").lower() == "false"
    return "true" if sees_all else f"Owner =?= {quote(name)}"


def ask_each(arguments: argparse.Namespace, question: Callable[[Schedd], T]) -> tuple[dict[str, T], list[str]]:
    """Returns each schedd's answer by its name, and the names of those that gave none. Only -global asks several."""
    if not arguments.every_schedd:
        return {"": question(Schedd(arguments))}, []
    if arguments.schedd:
        raise CommandError("-global and -name exclude each other", 2)
    answers, unanswered = {}, []
    for name, address in Schedd(arguments).addresses_in_pool().items():
        try:
            answers[name] = question(Schedd(arguments, name, address))
        except CommandError as error:
            complain(str(error).removesuffix(_OTHERS))
            unanswered.append(name)
    if not answers:
        raise CommandError("no schedd of the pool has answered")
    return answers, unanswered


class History:
    def __init__(self, schedd: Schedd) -> None:
        self._schedd = schedd
        self._has_limit = bool(schedd.words)  # only the files themselves can be read to their end
        self._has_passed_start = False
        self._scanned = 0
        self.oldest = 0.0  # of the records that `since` gave

    def records(self, constraint: str, reader: RecordReader, most: int = -1) -> Generator[Record, None, None]:
        question = ["-jsonl", "-attributes", ",".join(reader.attributes)]
        question += ["-constraint", constraint] if constraint != "true" else []
        question += ["-limit", str(most)] if most > 0 else []
        count = 0
        try:
            with closing(lines_of("condor_history", *self._source(), *question)) as lines:
                for line in (each for each in lines if each.startswith("{") and each.endswith("}\n")):
                    count += 1
                    yield reader.from_json(line)
        except ToolError as error:
            raise CommandError(f"the history broke off: {error}") if count else self._schedd.failure(error) from None

    def _source(self) -> list[str]:
        """Returns the words for condor_history. Files that only the schedd may read must be asked of it."""
        if self._schedd.words or not (path := knob("HISTORY")):
            return self._schedd.words
        if os.access(path, os.R_OK) or (os.access(os.path.dirname(path), os.X_OK) and not os.path.exists(path)):
            return []
        self._has_limit = True
        return ["-name", read_address(knob("SCHEDD_ADDRESS_FILE"))]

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
        words = self._schedd.words
        where = ["-address", words[1]] if words and words[1].startswith("<") else words
        answer = knob(_LIMIT_KNOB, *where, "-schedd")
        return int(answer) if answer.isdecimal() else _USUAL_LIMIT


def cut_in_words(limit: int) -> str:
    return f"the schedd looks at only its latest {limit:,} history records ({_LIMIT_KNOB})"
