"""Runs HTCondor's own tools, which have the pool's security. Python bindings from pip may be too new for that."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Generator

from ...sweep.config import ToolError
from ..terminal import CommandError


def lines_of(*command: str, **knobs: str) -> Generator[str, None, None]:
    """Yields the lines that a tool prints, as they come. Raises ToolError after the last."""
    with tempfile.TemporaryFile("w+", errors="replace") as complaints:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=complaints,
                encoding="utf-8",
                errors="replace",
                env=os.environ | {f"_CONDOR_{name}": value for name, value in knobs.items()},
            )
        except FileNotFoundError:
            raise CommandError(f"this needs HTCondor's {command[0]}, which is missing from the PATH") from None
        with process:
            try:
                yield from process.stdout or ()
                process.wait()
            finally:
                process.kill()
        if process.returncode:
            complaints.seek(0)
            said = complaints.read(1000).partition("Extra Info")[0]
            raise ToolError(" ".join(said.split())[:300] or f"{command[0]} has failed")


def ads_of(*command: str, **knobs: str) -> Generator[str, None, None]:
    """Yields each ad as JSON. The other formats print a newline in a string as it is, so a job could forge an ad."""
    lines: list[str] = []
    for line in lines_of(*command, "-json", **knobs):
        if lines or line == "{\n":
            lines.append(line)
        if line == "}\n":
            yield "".join(lines)
            lines = []


def knob(name: str, *where: str) -> str:
    """Returns a knob's value, or nothing. `where` names a daemon to ask."""
    try:
        return "".join(lines_of("condor_config_val", *where, name)).strip()
    except ToolError as error:
        if where or "Not defined" in str(error):
            return ""
        raise CommandError(f"HTCondor's configuration cannot be read: {error}") from None
