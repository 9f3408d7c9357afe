"""The functions of a file that a process has mapped. The file may be on a dead mount, so only helpers use this.

Addresses are the file's own, as `nm` shows them. A damaged file has fewer symbols, and raises nothing.
"""

from __future__ import annotations

import stat
import struct
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cached_property
from typing import Any, BinaryIO, NamedTuple

from elftools.elf.elffile import ELFFile

from ... import limits
from ..address_space import Mapping
from ..files import FileTree
from ..procfs import Proc

# pyelftools takes seconds to go through a large library's symbols, so their table is searched as bytes.
_SYMBOL = struct.Struct("<IBxHQQ")  # Elf64_Sym
_NAME_AT, _VALUE_AT = 0, 8
_VARIABLE, _FUNCTION = 1, 2
_LONGEST_NAME = 2048
_MOST_HEADERS = 512


class Symbol(NamedTuple):
    name: str
    start: int
    size: int


class Segment(NamedTuple):
    kind: str
    offset: int
    address: int
    size: int  # in the file
    is_code: bool


class Elf:
    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.parsed: Any = ELFFile(file)
        if self.parsed.elfclass != 64 or not self.parsed.little_endian:
            raise ValueError("only 64-bit little-endian files are read")
        self.machine: str = self.parsed["e_machine"]
        self.segments = [
            Segment(str(each.p_type), each.p_offset, each.p_vaddr, each.p_filesz, bool(each.p_flags & 1))
            for each in self._headers("ph", self.parsed.structs.Elf_Phdr)
        ]

    def close(self) -> None:
        self.file.close()

    def bias(self, mapping: Mapping) -> int | None:
        """Returns what to add to the file's addresses to get the process's, given a mapping of its code."""
        for segment in self.segments:
            overlaps = mapping.offset - segment.size < segment.offset < mapping.offset + mapping.end - mapping.start
            if segment.kind == "PT_LOAD" and segment.is_code and overlaps:
                return mapping.start - mapping.offset + segment.offset - segment.address
        return None

    def offset_of(self, address: int) -> int | None:
        for segment in self.segments:
            if segment.kind == "PT_LOAD" and 0 <= address - segment.address < segment.size:
                return address - segment.address + segment.offset
        return None

    def read(self, address: int, size: int) -> bytes:
        offset = self.offset_of(address)
        return b"" if offset is None else self._read(offset, size)

    def section_span(self, name: str) -> tuple[int, int]:
        """Returns a section's address and size, or zeros if there is none."""
        for names in self._sections[self.parsed["e_shstrndx"] :][:1]:
            for section in self._sections:
                if self._read(names.sh_offset + section.sh_name, len(name) + 1) == name.encode() + b"\0":
                    return section.sh_addr, section.sh_size
        return 0, 0

    def exported(self, name: str, is_variable: bool = False) -> Symbol | None:
        """Returns a function or variable that the file defines in `.dynsym`, which stripping leaves."""
        symbols, names_at, names_size = self._dynamic
        names, wanted = self._read(names_at, names_size), name.encode() + b"\0"
        for index in _occurrences(names, wanted):  # a name may be stored as the end of a longer one
            kind = _VARIABLE if is_variable else _FUNCTION
            for _, start, size in _defined(symbols, _NAME_AT, struct.pack("<I", index), kind):
                return Symbol(name, start, size)
        return None

    def names_at(self, start: int) -> list[str]:
        """Returns every name of the function that starts there."""
        for symbols, names_at, _ in (self._static, self._dynamic):
            found = _defined(symbols, _VALUE_AT, struct.pack("<Q", start % 2**64), _FUNCTION)
            names = [self._read(names_at + index, _LONGEST_NAME).partition(b"\0")[0] for index, _, _ in found]
            if any(names):
                return [name.decode(errors="replace").partition("@")[0] for name in names if name]
        return []

    @cached_property
    def _dynamic(self) -> tuple[bytes, int, int]:
        return self._table("SHT_DYNSYM")

    @cached_property
    def _static(self) -> tuple[bytes, int, int]:
        return self._table("SHT_SYMTAB")

    @cached_property
    def _sections(self) -> list[Any]:
        return self._headers("sh", self.parsed.structs.Elf_Shdr)

    def _table(self, kind: str) -> tuple[bytes, int, int]:
        """Returns the symbols, and the offset and size of their names."""
        for section in self._sections:
            if section.sh_type == kind and section.sh_link < len(self._sections):
                names = self._sections[section.sh_link]
                return self._read(section.sh_offset, section.sh_size), names.sh_offset, names.sh_size
        return b"", 0, 0

    def _headers(self, table: str, layout: Any) -> list[Any]:
        """Returns the bare headers, since pyelftools' objects for them give up at any damage elsewhere in the file."""
        count, size = min(self.parsed[f"e_{table}num"], _MOST_HEADERS), layout.sizeof()
        data = self._read(self.parsed[f"e_{table}off"], count * size)
        return [layout.parse(data[at : at + size]) for at in range(0, len(data) - size + 1, size)]

    def _read(self, offset: int, size: int) -> bytes:
        try:
            self.file.seek(offset)
            return self.file.read(min(size, limits.SYMBOL_BYTES))
        except (OSError, OverflowError, ValueError):
            return b""


def parse_elf(file: BinaryIO) -> Elf | None:
    try:
        return Elf(file)
    except Exception:  # pyelftools raises many kinds at a damaged file
        file.close()
        return None


def open_mapped(proc: Proc, pid: int, mapping: Mapping) -> Elf | None:
    """Opens a mapped file through the process's own root. Returns None if it is gone, out of reach or no ELF file."""
    if not mapping.is_file():
        return None
    path, root = mapping.path, proc.link(f"{pid}/root")
    with suppress(OSError, ValueError), closing(FileTree(f"{proc.root}/{pid}/root/")) as tree:
        if path == proc.link(f"{pid}/exe"):
            return parse_elf(open(f"{proc.root}/{pid}/exe", "rb"))  # which leads to a deleted program too
        path = path if root == "/" else path.removeprefix(root)  # chroot shows our names
        if stat.S_ISREG(tree.lstat(path).st_mode):  # merely opening a device can have an effect
            return parse_elf(open(tree.open(path), "rb"))
    return None


def _defined(symbols: bytes, field_at: int, value: bytes, kind: int) -> Iterator[tuple[int, int, int]]:
    """Yields the name's index, the start and the size of each symbol of a kind with this value in that field."""
    for at in _occurrences(symbols, value):
        if at % _SYMBOL.size == field_at and at - field_at + _SYMBOL.size <= len(symbols):
            name, info, section, start, size = _SYMBOL.unpack_from(symbols, at - field_at)
            if info & 15 == kind and section:
                yield name, start, size


def _occurrences(data: bytes, part: bytes) -> Iterator[int]:
    at = data.find(part)
    while at >= 0:
        yield at
        at = data.find(part, at + 1)
