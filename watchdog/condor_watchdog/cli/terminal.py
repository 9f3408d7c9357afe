"""Output for people. All of it is cleaned of control codes, since much of it comes from jobs."""

from __future__ import annotations

import os
import shutil
import sys
import textwrap
import unicodedata

from ..text import ELLIPSIS, clean

_COLOURS = {"red": 31, "green": 32, "yellow": 33, "bold": 1}


class CommandError(Exception):
    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


def complain(message: str) -> None:
    try:
        os.write(2, f"condor_watchdog: {clean(message)}\n".encode())
    except OSError:
        pass


def width() -> int | None:
    """None where stdout is no terminal: a script gets whole lines."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def show(line: str = "", colour: str = "", lead: int | None = None) -> None:
    """`lead` is how many characters get the colour."""
    line = clean(line).encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding)
    if colour and sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        line = f"\x1b[{_COLOURS[colour]}m{line[:lead]}\x1b[0m{'' if lead is None else line[lead:]}"
    print(line)


def show_item(label: str, text: str, colour: str = "") -> None:
    """The text beside its label, wrapped to the terminal."""
    columns = width()
    wrapper = textwrap.TextWrapper(max(20, (columns or 0) - len(label)), break_on_hyphens=False)
    first, *rest = (wrapper.wrap(clean(text)) if columns else [text]) or [""]
    show(label + first, colour, len(label))
    for line in rest:
        show(" " * len(label) + line)


def show_table(header: list[str], rows: list[tuple[list[str], str]]) -> None:
    """Each row with its colour. The last column takes what room is left."""
    lines = [(header, "bold"), *rows]
    widths = [max(len(cells[column]) for cells, _ in lines) for column in range(len(header) - 1)]
    columns = width()
    for cells, colour in lines:
        line = clean("  ".join([*map(str.ljust, cells, widths), cells[-1]])).rstrip()
        show(_cut(line, columns) if columns else line, colour)


def _cut(line: str, columns: int) -> str:
    cells = [1 + (unicodedata.east_asian_width(character) in "WF") for character in line[: columns + 1]]
    if sum(cells) <= columns:
        return line
    while cells and sum(cells) > columns - len(ELLIPSIS):
        cells.pop()
    return line[: len(cells)] + ELLIPSIS
