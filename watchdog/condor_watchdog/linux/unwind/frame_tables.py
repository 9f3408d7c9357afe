"""What a file's `.eh_frame` says of one address: the function around it, and where its caller's registers are."""

from __future__ import annotations

import io
import struct
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from elftools.dwarf.callframe import FDE, CallFrameInfo
from elftools.dwarf.structs import DWARFStructs

from ... import limits
from .elf import Elf

_USUAL_INDEX = b"\x01\x1b\x03\x3b"  # version 1, with 4-byte offsets throughout, as every linker writes it
_LONGEST_ENTRY = 1 << 16
_ARGUMENTS_SIZE = 0x2E  # DW_CFA_GNU_args_size, which only matters to exceptions, and which pyelftools cannot decode


class FrameRule(NamedTuple):
    """How to leave one frame. Registers go by their DWARF numbers, and the top is the caller's stack pointer."""

    start: int  # of the function
    size: int
    top_register: int | None  # None where it takes an expression
    top_offset: int
    saved: dict[int, int]  # offsets from the top
    lost: frozenset[int]  # changed, and not simply saved
    return_register: int


class FrameTables:
    """Parses only the entries that are asked for: all of libc's would take over half a second."""

    def __init__(self, elf: Elf) -> None:
        self._elf = elf
        self._rules: dict[int, FrameRule | None] = {}

    def rule_at(self, address: int) -> FrameRule | None:
        if address not in self._rules:
            try:
                self._rules[address] = self._parse(address)
            except Exception:  # pyelftools raises many kinds at a damaged entry
                self._rules[address] = None
        return self._rules[address]

    def _parse(self, address: int) -> FrameRule | None:
        base, starts, places = self._index
        position = bisect_right(starts, address - base) - 1
        if position < 0:
            return None
        entry = self._entry(base + places[position])
        start, size = entry["initial_location"], entry["address_range"]
        if not start <= address < start + size or entry.cie is None:
            return None
        entry.instructions = [each for each in entry.instructions if each.opcode != _ARGUMENTS_SIZE]
        row = [row for row in entry.get_decoded().table if row["pc"] <= address][-1]
        rules = {number: rule for number, rule in row.items() if isinstance(number, int)}
        saved = {number: rule.arg for number, rule in rules.items() if rule.type == "OFFSET"}
        lost = frozenset(number for number, rule in rules.items() if rule.type not in ("OFFSET", "SAME_VALUE"))
        top = row["cfa"]
        return FrameRule(start, size, top.reg, top.offset or 0, saved, lost, entry.cie["return_address_register"])

    def _entry(self, place: int) -> FDE:
        """Returns one entry. pyelftools reads whole sections, so it gets one with only this and its common entry."""
        own = self._record(place)
        common = self._record(place + 4 - struct.unpack_from("<I", own, 4)[0])
        data = common + own[:4] + struct.pack("<I", len(common) + 4) + own[8:]
        structs = DWARFStructs(little_endian=True, dwarf_format=32, address_size=8)
        section = CallFrameInfo(io.BytesIO(data), len(data), place - len(common), structs, for_eh_frame=True)
        return next(entry for entry in section.get_entries() if isinstance(entry, FDE))

    def _record(self, place: int) -> bytes:
        (length,) = struct.unpack("<I", self._elf.read(place, 4))
        return self._elf.read(place, 4 + length) if length < _LONGEST_ENTRY else b""

    @cached_property
    def _index(self) -> tuple[int, Sequence[int], Sequence[int]]:
        """Returns a base, and as offsets from it the functions' starts in order, and their entries."""
        for segment in self._elf.segments:
            if segment.kind == "PT_GNU_EH_FRAME":
                data = self._elf.read(segment.address, segment.size)
                if data.startswith(_USUAL_INDEX):
                    pairs = memoryview(data)[12 : 12 + (len(data) - 12) // 8 * 8].cast("i")
                    return segment.address, pairs[0::2], pairs[1::2]
        address, size = self._elf.section_span(".eh_frame")  # a static program has no index
        found = index_entries(self._elf.read(address, min(size, limits.SYMBOL_BYTES // 8)))
        return address, [start for start, _ in found], [place for _, place in found]


def index_entries(section: bytes) -> list[tuple[int, int]]:
    """Returns the start of each function and the place of its entry.

    A start in an unusual form is wrong, and never fits.
    """
    found, place = [], 0
    while place + 12 <= len(section):
        length, common, start = struct.unpack_from("<IIi", section, place)
        if common and length:
            found.append((place + 8 + start, place))
        place += 4 + length
    return sorted(found)
