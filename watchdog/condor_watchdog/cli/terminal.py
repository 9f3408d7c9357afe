"""Output for people. All of it is cleaned of control codes, since much of it comes from jobs."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from ..text import clean

if TYPE_CHECKING:
    from rich.console import Console


class CommandError(Exception):
    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


def complain(message: str) -> None:
    with suppress(OSError):
        os.write(2, f"condor_watchdog: {clean(message)}\n".encode())


def width() -> int | None:
    """Returns the terminal's width, or None where stdout is none: a script gets whole lines, and quickly."""
    try:
        return _console().width if sys.stdout.isatty() else None
    except ImportError:
        return None


def show(line: str = "", style: str = "") -> None:
    if width():
        _console().print(_printable(line), style=style, soft_wrap=True)
    else:
        print(_printable(line))


def show_item(label: str, text: str, style: str = "") -> None:
    """Prints the text beside its label, wrapped to the terminal."""
    if not (columns := width()):
        show(label + text)
        return
    from rich.text import Text

    console = _console()
    for number, line in enumerate(Text(_printable(text)).wrap(console, max(20, columns - len(label)))):
        line.rstrip()
        console.print(Text.assemble(" " * len(label) if number else (label, style), line), soft_wrap=True)


def show_table(header: list[str], rows: list[tuple[list[str], str]]) -> None:
    """Prints each row with its style. The last column takes what room is left."""
    if not width():  # rich takes seconds over ten thousand rows
        lines = [header, *(cells for cells, _ in rows)]
        widths = [max(map(len, column)) for column in zip(*lines)]
        for cells in lines:
            show("  ".join(map(str.ljust, cells, widths)).rstrip())
        return
    from rich.table import Table

    table = Table(box=None, pad_edge=False, expand=True)
    for title in header:
        table.add_column(title, no_wrap=True, ratio=1 if title is header[-1] else None)
    for cells, style in rows:
        table.add_row(*map(_printable, cells), style=style)
    _console().print(table)


def _console() -> Console:
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False)  # brackets and colons from a job stay text


def _printable(text: str) -> str:
    return clean(text).encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding)
