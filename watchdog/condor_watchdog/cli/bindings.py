"""Imports HTCondor's Python bindings, which read its configuration as they load."""

from __future__ import annotations

import re
import shutil
import subprocess
import warnings
from functools import cache
from importlib.util import find_spec
from typing import Any

from ..condor.no_config import no_config
from .terminal import CommandError


def without_config() -> Any:
    _require("htcondor2")
    with no_config():
        return _import()


@cache
def classads() -> Any:
    _require("classad2")
    with no_config():
        import classad2

    return classad2


@cache
def condor_version() -> list[int]:
    """Returns the version of this machine's HTCondor. Bindings from pip may be newer, so they only stand in for it."""
    tool = shutil.which("condor_version")
    said = subprocess.run([tool], capture_output=True, text=True, errors="replace").stdout if tool else ""
    found = re.search(r"(\d+)\.(\d+)\.", said or without_config().version())
    return [int(found[1]), int(found[2])] if found else []


def _require(module: str) -> None:
    if find_spec(module) is None:
        raise CommandError(
            f"this needs HTCondor's Python bindings ({module}), which are missing here: "
            "install the system's package of them, or `pip install htcondor`"
        )


def _import() -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import htcondor2

    if not hasattr(htcondor2, "HTCondorException"):
        _mend_early_bindings(htcondor2)
    return htcondor2


def _mend_early_bindings(htcondor2: Any) -> None:
    """Mends the bindings of HTCondor 23.9, which the system packages meet."""
    htcondor2.HTCondorException = RuntimeError
    htcondor2.Submit.__len__ = lambda submit: sum(1 for _ in submit)  # their own calls itself for ever
    lines_of = htcondor2.Submit.itemdata
    htcondor2.Submit.itemdata = lambda submit: _named_items(submit, lines_of)


def _named_items(submit: Any, lines_of: Any) -> list[dict[str, str]]:
    """Returns the items by name. Early bindings give each as one line, and crash on a file that cannot be read."""
    queue = re.match(r"(?is)(.*?)\b(in|from|matching)\b\s*(?:\[[^]]*\])?(.*)", submit.getQArgs())
    if not queue:
        return []
    source = queue[3].strip()
    if queue[2].lower() == "from" and not source.startswith("(") and not source.endswith("|"):
        open(source, "rb").close()
    names = re.findall(r"(?<![\w(])[A-Za-z_][\w.]*", queue[1]) or ["Item"]
    most = len(names) - 1  # the last variable takes the rest of the line
    rows = [re.split(r"\s*,\s*|\s+", line, maxsplit=most) if most else [line] for line in lines_of(submit) or []]
    return [dict(zip(names, row + [""] * most)) for row in rows if any(row)]
