"""The native frames of a process's threads, with their functions' names and their source lines."""

from __future__ import annotations

import ctypes
import os
import re
from functools import cache
from typing import Any

from ... import limits
from ...linux.address_space import Mapping
from ...linux.perf import Sample
from ...linux.procfs import Proc
from ...linux.unwind.elf import Elf
from ...linux.unwind.unwinder import Binaries, Binary, CodeLocation, Unwinder
from . import origin
from .model import OWN, SYSTEM, Frame

_LONGEST = 120
_LONGEST_PROGRAM = 256 * 1024  # of one source file's lines, which pyelftools reads in about a second
_MOST_UNITS = 200


class NativeReader:
    """Reads native frames. One serves the whole job, so that what its processes share is parsed once."""

    def __init__(self, proc: Proc) -> None:
        self._proc = proc
        self._binaries = Binaries(proc)
        self._origins: dict[str, str] = {}
        self._frames: dict[tuple[str, int], Frame] = {}
        self._own: dict[str, Binary] = {}
        self._lines: dict[str, SourceLines] = {}
        self._with_line: dict[Frame, Frame] = {}

    def unwinder(self, pid: int, mappings: list[Mapping]) -> Unwinder:
        return Unwinder(self._proc, pid, mappings, self._binaries)

    def frames(self, pid: int, unwinder: Unwinder, samples: list[Sample]) -> tuple[list[Frame], bool]:
        """Returns the frames of the sample that leads furthest, and whether they are complete."""
        walks = [unwinder.unwind(*sample) for sample in samples]
        places, complete = max(walks, key=lambda walk: (walk[1], len(walk[0])), default=([], False))
        return [self._frame(pid, place) for place in places], complete

    def with_line(self, frame: Frame) -> Frame:
        if frame.origin != OWN or frame.binary not in self._own:
            return frame
        if frame.binary not in self._lines:
            self._lines[frame.binary] = SourceLines(self._own[frame.binary].elf)
        if frame not in self._with_line:
            source, line = self._lines[frame.binary].at(frame.address)
            inlined = origin.is_library_source(source)
            self._with_line[frame] = frame if inlined else frame._replace(source=source, line=line)
        return self._with_line[frame]

    def _frame(self, pid: int, place: CodeLocation) -> Frame:
        path = place.mapping.path.removesuffix(" (deleted)") or "[generated code]"
        key = path, place.address
        if key not in self._frames:
            name = readable(place.binary.elf.names_at(place.rule.start)) if place.binary and place.rule else ""
            is_own = self._origin(pid, path) == OWN and not origin.is_library_function(name)
            self._frames[key] = Frame(name, "", 0, path, place.address, OWN if is_own else SYSTEM)
            if is_own and place.binary:
                self._own[path] = place.binary
        return self._frames[key]

    def _origin(self, pid: int, path: str) -> str:
        if path not in self._origins:
            is_program = path == self._proc.link(f"{pid}/exe").removesuffix(" (deleted)")
            root, folder = f"{self._proc.root}/{pid}/root", self._proc.link(f"{pid}/cwd")
            self._origins[path] = origin.of_binary(path, is_program, root, folder)
        return self._origins[path]


def readable(aliases: list[str]) -> str:
    name = min(aliases, key=lambda each: (len(each) - len(each.lstrip("_")), len(each), each), default="")
    if not name.startswith("runtime."):
        name = re.sub(r"\.(cold|part|isra|constprop|lto_priv|_omp_fn)\b.*", "", name)
    if name.startswith("_Z"):
        name = _without_signature(_demangled(name))
    elif fortran := re.fullmatch(r"__(\w+?)_MOD_(\w+)", name):
        name = f"{fortran[1]}::{fortran[2]}"
    return name[:_LONGEST]


@cache
def _demangled(name: str) -> str:
    """Returns the name as the machine's C++ runtime demangles it, where there is one."""
    try:
        demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    except OSError:
        return name
    demangle.restype = ctypes.c_char_p  # never freed, since the helper soon ends
    text: bytes | None = demangle(name.encode(), None, None, ctypes.byref(ctypes.c_int()))
    return text.decode(errors="replace") if text else name


def _without_signature(name: str) -> str:
    """Returns the name less its return type, and the arguments of the function and of templates."""
    name = name.replace("(anonymous namespace)::", "")
    name, operator, symbol = name.rpartition("::operator") if "::operator" in name[-200:] else (name, "", "")
    count = 1
    while count:
        name, count = re.subn(r"<[^<>]*>|\([^()]*\)( const| &+)*|\[abi:\w+\]", "", name)
    if re.search(r"[<(]", name):  # the operator was inside an argument
        name, operator = re.split(r"[<(]", name)[0], ""
    kept = re.match(r"\(\)|[^(]*", symbol)
    return name.strip().rpartition(" ")[2] + (operator + kept[0] if operator and kept else "")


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
        """Returns the source file and the line, or nothing and 0."""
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
