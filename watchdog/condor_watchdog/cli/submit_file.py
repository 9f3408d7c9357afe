"""Reads a submit file with HTCondor's own parser, with no schedd and no configuration."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from ..condor.ad import Ad, lines_of
from ..condor.quoting import quote
from ..settings.spec import PREFIX
from ..text import decode, error_text
from ..tick.options import BY_NAME
from .submit_parser import Queue, plain_name, queues
from .terminal import CommandError

MOST_BYTES = 64 << 20
MOST_ITEMS = 100_000
# What a setting's expression may count on once the job runs.
_STAND_INS = {
    "ClusterId": "1", "ProcId": "0", "NumJobStarts": "1", "NumJobMatches": "1", "NumShadowStarts": "1",
    "RequestCpus": "1", "RequestMemory": "1024", "RequestDisk": "1024", "Owner": '"user"', "Iwd": '"."',
    "Cmd": '"executable"', "Out": '"stdout"', "Err": '"stderr"',
}  # fmt: skip
_NUMBERS = {"Process": "0", "ProcId": "0", "Step": "0", "Cluster": "1", "ClusterId": "1"}
# Jobs that differ in one of these commands are of different kinds. Of an output, only whether there is one counts.
_TELLING = (
    "periodic", "universe", "dockerimage", "stream", "requestgpus", "requestcpus", "shouldtransfer", "whentotransfer",
    "wantioproxy", "wantremoteupdates", "getenv", "env", "interactivejob",
)  # fmt: skip
_OUTPUTS = ("output", "error", "stdout", "stderr")


class Kind(NamedTuple):
    """What tells one kind of job from another."""

    commands: tuple[tuple[str, object], ...]
    replaced: tuple[tuple[str, str], ...]
    is_queued: bool


@dataclass
class Description:
    """One kind of job that the file queues."""

    commands: dict[str, str]  # by lower-case name, with macros expanded
    ad: Ad
    plain: list[str]  # the settings written as submit commands
    item: str  # the first queue item of this kind
    queue: Queue
    kind: Kind
    empty_macros: dict[str, list[str]]  # those that a setting uses and nothing defines, by its lower-case name
    gaps: list[str] = field(default_factory=list)  # what could not be checked


def read_lines(path: str, what: str = "submit file") -> list[str]:
    try:
        with open(path, "rb") as file:
            data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise CommandError(f"{path} is too large to be checked: it has more than {MOST_BYTES >> 20} MiB")
        return lines_of(decode(data))
    except OSError as error:
        raise CommandError(f"{path}: {error_text(error)}") from None
    except ValueError as why:
        raise CommandError(f"{path} is no {what}: {why}") from None


def describe(
    lines: list[str],
    path: str,
    before: dict[str, str] | None = None,
    after: dict[str, str] | None = None,
    may_lack_items: bool = False,
) -> list[Description]:
    """Returns one description for each kind of job. A DAG sets variables `before` the file's own and `after` them."""
    macros = {name.lower() for name in re.findall(r"\$\w*\((\w+)", "\n".join(lines))}
    found: dict[Kind, Description] = {}
    for queue in queues(lines, path, before or {}, after or {}, _matters):
        items, failure = _items(queue.submit, path)
        if failure and not may_lack_items:
            raise CommandError(f"{path}: the queue statement cannot be read: {failure}")
        for number, item in enumerate(items[:MOST_ITEMS] or [{}]):
            commands = _commands(queue, item, number)
            kind = Kind(tuple(_telling(commands)), tuple(queue.replaced), queue.line > 0)
            if kind not in found:
                found[kind] = _describe(commands, macros, item, queue, kind)
        if len(items) > MOST_ITEMS:
            found[kind].gaps.append(f"line {queue.line} queues over {MOST_ITEMS:,} items, and the rest are not checked")
        elif failure:
            found[kind].gaps.append(f"line {queue.line} cannot be queued, unless the PRE script mends that: {failure}")
        elif not items and re.search(r"(?i)\b(in|from|matching)\b", queue.submit.getQArgs()):
            found[kind].gaps.append(f"line {queue.line} finds no item to queue here, so none was checked")
    return list(found.values())


@contextmanager
def inside(folder: str) -> Iterator[None]:
    here = os.getcwd()
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(here)


def _items(submit: Any, path: str) -> tuple[list[dict[str, str]], str]:
    """Returns the items, or why not. Their file is looked for as by condor_submit, and then beside this one."""
    failure = ""
    for folder in (".", os.path.dirname(path) or "."):
        try:
            with inside(folder):
                items = list(islice(submit.itemdata() or [], MOST_ITEMS + 1))
        except (ValueError, RuntimeError, OSError) as error:
            failure = failure or str(error)
        else:
            if items or not submit.getQArgs():
                return [item if isinstance(item, dict) else {"Item": item} for item in items], ""
    return [], failure


def _commands(queue: Queue, item: dict[str, str], number: int) -> dict[str, str]:
    for name, value in {**_NUMBERS, "Row": str(number), "ItemIndex": str(number), **item}.items():
        queue.submit[name] = value
    commands = {name: _expand(queue.submit, name) if "$" in text else text for name, text in queue.written.items()}
    # An item's variable may be a command, as in `queue output in ...`.
    return commands | {name: text for name, text in item.items() if name.lower() in (*BY_NAME, *_OUTPUTS, "universe")}


def _expand(submit: Any, name: str) -> str:
    try:
        return str(submit.expand(name)).strip()
    except KeyError:  # its way of saying that the value is empty
        return ""


def _matters(name: str) -> bool:
    """Returns whether a check may look at this command."""
    starts = (*_TELLING, *_OUTPUTS, "watchdog", "executable", "arguments", "onexit", "retryuntil", "requirements")
    return plain_name(name).startswith(starts) or name.lower().startswith(("my.", "+"))


def _telling(commands: dict[str, str]) -> Iterator[tuple[str, object]]:
    for name, text in commands.items():
        if name.lower() in _OUTPUTS or plain_name(name) in ("executable", "arguments"):
            yield name, (text in ("", os.devnull), "condor_watchdog" in text)
        elif "watchdog" in (name + text).lower() or plain_name(name).startswith(_TELLING):
            yield name, text
        elif name.lower().startswith("my.") and any(
            name[3:].lower() in value.lower() for key, value in commands.items() if "watchdog" in key.lower()
        ):
            yield name, text  # a setting's expression may use it


def _describe(
    commands: dict[str, str], macros: set[str], item: dict[str, str], queue: Queue, kind: Kind
) -> Description:
    ad, plain = Ad(), []
    for name, text in _STAND_INS.items():
        ad.set(name, text)
    for name, text in commands.items():
        setting = BY_NAME.get(name.lower())
        if name.lower().replace("_", "") in ("requestcpus", "requestgpus") and text:
            ad.set(name.replace("_", ""), text)
        elif text and name.lower().startswith(PREFIX.lower()) and (setting or name.lower() not in macros):
            plain.append(name)
            bare = text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text
            ad.set(name, text if setting and not setting.kind.is_text else quote(bare))
    for name, text in commands.items():
        if name.lower().startswith(("my.", "+")):
            ad.set(name[1:] if name[0] == "+" else name[3:], text or "undefined")
    defined = {name.lower() for name in [*queue.submit.keys(), *item, "dollar", "node"]}
    empty = {
        plain_name(name): [each for each in re.findall(r"(?<!\$)\$\((\w+)\)", text) if each.lower() not in defined]
        for name, text in queue.written.items()
        if plain_name(name) in BY_NAME
    }
    lowered = {name.lower(): text for name, text in commands.items()}
    return Description(lowered, ad, plain, ", ".join(item.values()), queue, kind, empty)
