"""Reads a submit file with HTCondor's own parser, with no schedd and no configuration."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from ..condor.ad import Ad
from ..condor.quoting import quote
from ..decoding import lines_of
from ..engine.options import BY_NAME
from ..settings.setting import PREFIX
from ..text import cause, shorten
from . import bindings
from .terminal import CommandError

_MOST_BYTES = 64 << 20
_MOST_ITEMS = 100_000
_QUEUE = re.compile(r"\s*queue(\s+(?!\s*=)|$)", re.IGNORECASE)
# What a setting's expression may count on once the job runs.
_STAND_INS = {
    "ClusterId": "1", "ProcId": "0", "NumJobStarts": "1", "NumJobMatches": "1", "NumShadowStarts": "1",
    "RequestCpus": "1", "RequestMemory": "1024", "RequestDisk": "1024", "Owner": '"user"', "Iwd": '"."',
    "Cmd": '"executable"', "Out": '"stdout"', "Err": '"stderr"',
}  # fmt: skip


@dataclass
class Description:
    """One kind of job that the file queues."""

    commands: dict[str, str]  # by lower-case name, with macros expanded
    ad: Ad
    plain: list[str]  # the settings written as submit commands
    item: str  # which queue item this is, if the file has several kinds
    queued: bool  # false if the file has no queue statement


def read_submit_file(path: str) -> list[Description]:
    """One description for each distinct set of watchdog settings and policy."""
    try:
        with open(path, "rb") as file:
            lines = lines_of(file.read(_MOST_BYTES))
    except OSError as error:
        raise CommandError(f"{path}: {cause(error)}") from None
    except ValueError as why:
        raise CommandError(f"{path} is no submit file: {why}") from None
    htcondor = bindings.without_config()
    macros = {name.lower() for name in re.findall(r"\$\w*\((\w+)", "\n".join(lines))}
    found: dict[object, Description] = {}
    for section in _sections(lines):
        submit = _parse(htcondor, section, path)
        names, queued = list(submit.keys()), any(map(_QUEUE.match, section))
        for item in _items(submit, path):
            for name, value in {"Process": "0", "ProcId": "0", "Cluster": "1", "ClusterId": "1", **item}.items():
                submit[name] = value
            commands = {name: _expand(submit, name) for name in names if name not in item}
            relevant = tuple(pair for pair in commands.items() if "watchdog" in "".join(pair).lower())
            if relevant not in found:
                found[relevant] = _describe(commands, macros, ", ".join(item.values()), queued)
    return list(found.values())


def _sections(lines: list[str]) -> Iterator[list[str]]:
    """For each queue statement, the file up to it without the earlier ones. The parser stops at the first."""
    kept: list[str] = []
    queued, index = False, 0
    while index < len(lines):
        line, end = lines[index], index + 1
        block = re.fullmatch(r"\s*[^#\s]+\s*@=(\w+)\s*", line)
        is_queue = _QUEUE.match(line)
        closer = f"@{block[1]}" if block else ")" if is_queue and line.count("(") > line.count(")") else ""
        while end < len(lines) and (
            not lines[end - 1].lstrip().startswith(closer) if closer else lines[end - 1].rstrip().endswith("\\")
        ):
            end += 1
        if is_queue:
            queued = True
            yield kept + lines[index:end]
        kept += [""] * (end - index) if is_queue else lines[index:end]
        index = end
    if not queued:
        yield kept


def _parse(htcondor: Any, lines: list[str], path: str) -> Any:
    def attempt(count: int) -> Any:
        for open_conditions in range(4):  # a queue statement may stand inside an `if`
            body, last = lines[:count], ["endif"] * open_conditions
            try:
                return htcondor.Submit("\n".join(body + last) + "\n")
            except (ValueError, RuntimeError, htcondor.HTCondorException):
                continue
        return None

    submit = attempt(len(lines))
    if submit is None:
        good, bad = 0, len(lines)
        while bad - good > 1:
            middle = (good + bad) // 2
            good, bad = (good, middle) if attempt(middle) is None else (middle, bad)
        raise CommandError(f"{path} line {bad}: HTCondor cannot read this: {shorten(lines[bad - 1].strip(), 100)}")
    return submit


def _items(submit: Any, path: str) -> list[dict[str, str]]:
    """An item file is looked for in the current folder, as condor_submit does, then beside the submit file."""
    here, failure = os.getcwd(), ""
    for folder in (here, os.path.dirname(os.path.abspath(path))):
        try:
            os.chdir(folder)
            items = list(islice(submit.itemdata() or [], _MOST_ITEMS))
            return [item if isinstance(item, dict) else {"Item": item} for item in items] or [{}]
        except (ValueError, RuntimeError) as error:
            failure = failure or str(error)
        finally:
            os.chdir(here)
    raise CommandError(f"{path}: the queue statement cannot be read: {failure}")


def _expand(submit: Any, name: str) -> str:
    try:
        return str(submit.expand(name)).strip()
    except KeyError:  # its way of saying that the value is empty
        return ""


def _describe(commands: dict[str, str], macros: set[str], item: str, queued: bool) -> Description:
    ad, plain = Ad(), []
    for name, text in _STAND_INS.items():
        ad.set(name, text)
    for name, text in commands.items():
        setting = BY_NAME.get(name.lower())
        if name.lower() in ("request_cpus", "request_gpus") and text:
            ad.set(name.replace("_", ""), text)
        elif text and name.lower().startswith(PREFIX.lower()) and (setting or name.lower() not in macros):
            plain.append(name)
            bare = text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text
            ad.set(name, text if setting and not setting.kind.is_text else quote(bare))
    for name, text in commands.items():
        if name.lower().startswith(("my.", "+")):
            ad.set(name[1:] if name[0] == "+" else name[3:], text or "undefined")
    return Description({name.lower(): text for name, text in commands.items()}, ad, plain, item, queued)
