"""Shows the most important of some lines that fit one screen."""

from __future__ import annotations

import shutil
import textwrap
from typing import NamedTuple

from ...text import shorten
from ..terminal import show, show_item, width

_FEWEST_ROWS = 24
_COLUMNS_OF_A_PIPE = 120
_FEWEST_ROWS_OF_A_LINE = 2


class Line(NamedTuple):
    text: str = ""
    label: str = ""
    rank: int = 0  # a line of rank 0 is always shown, and the others from the lowest rank up while there is room
    style: str = ""
    wraps: bool = True  # a command must stay one line, to be copied

    def rows(self, columns: int) -> int:
        if self.wraps:
            return len(textwrap.wrap(self.text, max(20, columns - len(self.label)), break_on_hyphens=False)) or 1
        return -(-len(self.label + self.text) // columns) or 1


def show_screen(lines: list[Line], rest: str, whole: bool, has_more: bool = False) -> None:
    """Lines of one rank are shown all or none. `rest` is the last line where something is left out."""
    columns = width() or _COLUMNS_OF_A_PIPE
    room = max(_FEWEST_ROWS, shutil.get_terminal_size().lines if width() else 0) - 1  # one is the prompt's
    if width() and not whole and (cut := _cut_to(lines, columns, room - Line(rest).rows(columns))) != lines:
        lines, has_more = cut, True
    needs = dict.fromkeys(sorted({0, *(line.rank for line in lines)}), 0)
    for line in lines:
        needs[line.rank] += line.rows(columns)
    whole = whole or (sum(needs.values()) <= room and not has_more)
    room -= Line(rest).rows(columns)
    shown = {rank for rank, rows in needs.items() if (room := room - rows) >= 0 or not rank or whole}
    for line in (each for each in [*lines, *[Line(rest)] * (not whole)] if each.rank in shown):
        if line.wraps and line.text:
            show_item(line.label, line.text, line.style)
        else:
            show((line.label + line.text).rstrip(), line.style)


def _cut_to(lines: list[Line], columns: int, room: int) -> list[Line]:
    """Returns the lines, with the longest texts cut until those of rank 0 fit."""
    lines = list(lines)
    always = [index for index, line in enumerate(lines) if not line.rank]
    while sum(lines[index].rows(columns) for index in always) > room:
        rows, index = max(((lines[each].rows(columns), each) for each in always if lines[each].wraps), default=(0, 0))
        if rows <= _FEWEST_ROWS_OF_A_LINE:
            break
        lines[index] = lines[index]._replace(text=shorten(lines[index].text, len(lines[index].text) * 9 // 10))
    return lines
