"""Walks a thread's stack by the unwind tables, reading its memory through /proc. Only helpers use this."""

from __future__ import annotations

import os
from typing import NamedTuple

from ..address_space import Mapping, mapping_at
from ..procfs import Proc
from . import prologue
from .elf import Elf, open_mapped
from .frame_tables import FrameRule, FrameTables

_MOST_FRAMES = 64
_MOST_OPEN_FILES = 200
_LONGEST_FUNCTION = 1 << 18
_RBP = 6
_STACK_POINTERS = {"EM_X86_64": 7, "EM_AARCH64": 31}
_DWARF_NUMBERS = {"rbx": 3, "rbp": _RBP, **{f"r{n}": n for n in range(12, 16)}, **{f"x{n}": n for n in range(19, 31)}}


class Binary(NamedTuple):
    elf: Elf
    tables: FrameTables


class CodeLocation(NamedTuple):
    """Where one frame is in its file."""

    mapping: Mapping
    binary: Binary | None
    address: int  # the file's own, inside the instruction that is running or calling
    rule: FrameRule | None


class Binaries:
    """Each file is opened once, whichever processes have it."""

    def __init__(self, proc: Proc) -> None:
        self._proc = proc
        self._open: dict[tuple[str, int], Binary | None] = {}

    def get(self, pid: int, mapping: Mapping, mappings: list[Mapping]) -> Binary | None:
        key = mapping.device, mapping.inode
        if key not in self._open and len(self._open) < _MOST_OPEN_FILES:
            elf = open_mapped(self._proc, pid, mapping)
            if elf and not self._is_as_mapped(elf, pid, mapping, mappings):
                elf.close()
                elf = None
            self._open[key] = Binary(elf, FrameTables(elf)) if elf else None
        return self._open.get(key)

    def _is_as_mapped(self, elf: Elf, pid: int, mapping: Mapping, mappings: list[Mapping]) -> bool:
        """Returns whether the file is the mapped one. The first bytes hold the layout and the build's id."""
        first = next((each for each in mappings if each.path == mapping.path and each.offset == 0), None)
        mapped = self._proc.memory(pid, first.start, 1024) if first else b""
        return os.pread(elf.file.fileno(), len(mapped), 0) == mapped


class Unwinder:
    def __init__(self, proc: Proc, pid: int, mappings: list[Mapping], binaries: Binaries) -> None:
        self.mappings = mappings
        self._proc = proc
        self._pid = pid
        self._binaries = binaries
        self._places: dict[int, CodeLocation | None] = {}

    def unwind(self, ip: int, sp: int, named: dict[str, int], copy: bytes) -> tuple[list[CodeLocation], bool]:
        """Returns the frames, innermost first, up to the first uncertain one; and whether that is all of them.

        `copy` is the top of the stack as it was at that moment.
        """
        registers = {_DWARF_NUMBERS[name]: value for name, value in named.items()}
        places: list[CodeLocation] = []
        copied_at, stack = sp, mapping_at(self.mappings, sp)

        def word(address: int) -> int:
            if stack is None or not stack.start <= address <= stack.end - 8:
                return 0
            at = address - copied_at
            data = copy[at : at + 8] if 0 <= at <= len(copy) - 8 else self._proc.memory(self._pid, address, 8)
            return int.from_bytes(data, "little")

        while len(places) < _MOST_FRAMES and (place := self._place(ip - bool(places))):  # a call may end its function
            places.append(place)
            rule, binary = place.rule, place.binary
            if rule is None or binary is None or binary.elf.machine not in _STACK_POINTERS:
                break
            if rule.return_register in rule.lost:
                return places, rule.top_register is not None  # the outermost frame, or else a signal's
            registers[_STACK_POINTERS[binary.elf.machine]] = sp
            if rule.top_register in registers:
                top: int | None = registers[rule.top_register] + rule.top_offset
            else:
                top = _top_by_prologue(binary.elf, rule, place.address, sp)
                start = ip - (len(places) > 1) - place.address + rule.start
                if top is not None and not self._follows_call(word(top - 8), start):
                    break
            if top is None or top < sp:
                break
            registers = {number: value for number, value in registers.items() if number not in rule.lost}
            registers.update({number: word(top + offset) for number, offset in rule.saved.items()})
            ip, sp = registers.pop(rule.return_register, 0) % 2**48, top  # Arm may sign it in the upper bits
        return places, False

    def _place(self, address: int) -> CodeLocation | None:
        if address not in self._places:
            self._places[address] = self._find(address)
        return self._places[address]

    def _find(self, address: int) -> CodeLocation | None:
        mapping = mapping_at(self.mappings, address)
        if mapping is None or not mapping.is_code():
            return None
        binary = self._binaries.get(self._pid, mapping, self.mappings)
        bias = binary.elf.bias(mapping) if binary else None
        if binary is None or bias is None:
            return CodeLocation(mapping, None, address - mapping.start + mapping.offset, None)
        return CodeLocation(mapping, binary, address - bias, binary.tables.rule_at(address - bias))

    def _follows_call(self, address: int, function: int) -> bool:
        """Returns whether a call of that function can have left this return address."""
        before = self._code(address - 8)
        distance = prologue.call_distance(before)
        if distance is None:
            return prologue.ends_in_indirect_call(before)
        return address + distance == function or prologue.is_jump(self._code(address + distance))

    def _code(self, address: int) -> bytes:
        mapping = mapping_at(self.mappings, address)
        is_inside = mapping is not None and mapping.is_code() and address + 8 <= mapping.end
        return self._proc.memory(self._pid, address, 8) if is_inside else b""


def _top_by_prologue(elf: Elf, rule: FrameRule, address: int, sp: int) -> int | None:
    if elf.machine != "EM_X86_64" or (rule.top_register, rule.top_offset) != (_RBP, 16):
        return None
    reserved = prologue.reserved_bytes(elf.read(rule.start, min(rule.size, _LONGEST_FUNCTION)), address - rule.start)
    return None if reserved is None else sp + reserved - min(rule.saved.values(), default=0)
