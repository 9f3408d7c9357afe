"""Source lines of native code, where its file has debugging data that is quick to read."""

from __future__ import annotations

import os
from typing import Any

from ... import limits
from ...linux.elf import Elf

_LONGEST_PROGRAM = 256 * 1024  # of one source file's lines, which pyelftools reads in about a second
_MOST_UNITS = 200


class SourceLines:
    def __init__(self, elf: Elf) -> None:
        self._dwarf: Any = None
        self._ranges: Any = None
        try:
            sections = [each for each in elf.parsed.iter_sections() if each.name.startswith((".debug_", ".zdebug_"))]
            if 0 < sum(each.data_size for each in sections) <= limits.DEBUG_BYTES:
                self._dwarf = elf.parsed.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
                self._ranges = self._dwarf.get_aranges()
        except Exception:  # pyelftools raises many kinds at damaged data
            self._dwarf = None

    def at(self, address: int) -> tuple[str, int]:
        """The source file and the line, or nothing and 0."""
        try:
            unit = self._unit(address) if self._dwarf else None
            return _line(self._dwarf.line_program_for_CU(unit), address) if unit else ("", 0)
        except Exception:
            return "", 0

    def _unit(self, address: int) -> Any:
        if self._ranges and (offset := self._ranges.cu_offset_at_addr(address)) is not None:
            return self._dwarf.get_CU_at(offset)
        for _, unit in zip(range(_MOST_UNITS), self._dwarf.iter_CUs()):  # clang writes no index
            attributes = unit.get_top_DIE().attributes
            low, size = attributes.get("DW_AT_low_pc"), attributes.get("DW_AT_high_pc")
            if low and size and 0 <= address - low.value < size.value:
                return unit
        return None


def _line(program: Any, address: int) -> tuple[str, int]:
    if program["unit_length"] > _LONGEST_PROGRAM:
        return "", 0
    rows = [entry.state for entry in program.get_entries() if entry.state]
    for row, following in zip(rows, rows[1:]):
        if row.address <= address < following.address and not row.end_sequence and row.line:
            first = 0 if program["version"] >= 5 else 1
            file = program["file_entry"][row.file - first]
            folder = program["include_directory"][file.dir_index - first] if file.dir_index >= first else b""
            return os.path.normpath(os.fsdecode(os.path.join(folder, file.name))), row.line
    return "", 0
