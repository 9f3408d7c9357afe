"""Where a bash script is, from the variables that bash exports in `.dynsym`. It only reads memory.

Bash keeps the text of the command that it waits for, but as its line only that of some enclosing construct.
"""

from __future__ import annotations

import os
import struct
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import NamedTuple

from ...linux.address_space import Mapping
from ...linux.procfs import Proc, Stat
from ..files.view import View
from ..logs.probe import START_TOLERANCE
from .bash_source import find_line
from .model import OWN, Frame
from .scripts import find_file, find_script

_SYMBOLS = (
    "line_number",
    "the_printed_command_except_trap",
    "global_variables",
    "evalnest",
    "running_trap",
    "this_shell_function",
)
_SCRIPT_BYTES = 1 << 20
_SCRIPT_DESCRIPTOR = 255
_MOST_BUCKETS, _MOST_VARIABLES = 1 << 16, 20_000
_TABLE_AT = 32  # in a VAR_CONTEXT
_HEAD_INDEX = 2**64 - 1


class _Position(NamedTuple):
    source: str
    function: str
    command: str  # empty inside `eval` or a trap
    line: int


def read_bash(proc: Proc, pid: int, mappings: list[Mapping]) -> Frame | None:
    """Returns the script, with the line where that is certain; None for a bash that runs no script."""
    position = _read_position(proc, pid, mappings)
    shell = _find_shell(proc, pid)
    # Bash keeps its script open, which tells where that is even after a `cd`.
    opened = proc.link(f"{shell.pid}/fd/{_SCRIPT_DESCRIPTOR}") if shell else ""
    source = position.source if position else ""
    path = find_file(proc, pid, opened if opened.endswith(f"/{os.path.normpath(source)}") else source) if source else ""
    if not (position and path):
        script = find_script(proc, pid)
        return Frame("", script, 0, "", 0, OWN) if script else None
    text = _unchanged_text(proc, pid, path, shell.age()) if shell and not opened.endswith(" (deleted)") else ""
    line = find_line(text, position.command, position.line, position.function)
    return Frame(position.function[:120] if line else "", path, line, "", 0, OWN)


def _read_position(proc: Proc, pid: int, mappings: list[Mapping]) -> _Position | None:
    addresses = _find_symbols(proc, pid, mappings)
    if len(addresses) < len(_SYMBOLS):
        return None
    memory = _Memory(proc, pid)
    line, command, variables, in_eval, in_trap, in_function = addresses
    found = memory.first_elements(memory.word(memory.word(variables) + _TABLE_AT), ("BASH_SOURCE", "FUNCNAME"))
    function = found.get("FUNCNAME", "") if memory.word(in_function) else ""  # outside one it is `main` or `source`
    text = "" if memory.integer(in_eval) or memory.integer(in_trap) else memory.text(memory.word(command))
    return _Position(found.get("BASH_SOURCE", ""), function, text, memory.integer(line))


def _find_symbols(proc: Proc, pid: int, mappings: list[Mapping]) -> list[int]:
    try:
        from ...linux.unwind.elf import open_mapped
    except ImportError:
        return []
    code = next((each for each in mappings if each.is_code() and each.path == proc.link(f"{pid}/exe")), None)
    if not (code and (elf := open_mapped(proc, pid, code))):
        return []
    with closing(elf):
        bias, symbols = elf.bias(code), [elf.exported(name, is_variable=True) for name in _SYMBOLS]
    return [] if bias is None else [symbol.start + bias for symbol in symbols if symbol]


def _find_shell(proc: Proc, pid: int) -> Stat | None:
    """Returns the bash of which this process is a subshell, or else the process itself."""
    shell = proc.find(pid)
    while shell and proc.read_all(f"{shell.parent}/cmdline") == proc.read_all(f"{pid}/cmdline"):
        shell = proc.find(shell.parent)
    return shell


def _unchanged_text(proc: Proc, pid: int, path: str, age: float) -> str:
    """Returns the script, or nothing if it may have changed since a bash of that age has read it."""
    with suppress(OSError, ValueError):
        view = View(proc, pid, [])
        real, status = view.resolve(path)
        if status.st_ctime <= time.time() - age + START_TOLERANCE and status.st_size <= _SCRIPT_BYTES:
            with open(view.open(real), "rb") as file:
                return os.fsdecode(file.read())
    return ""


class _Memory:
    def __init__(self, proc: Proc, pid: int) -> None:
        self._proc, self._pid = proc, pid

    def word(self, address: int) -> int:
        return int.from_bytes(self._proc.memory(self._pid, address, 8), "little")

    def integer(self, address: int) -> int:
        return int.from_bytes(self._proc.memory(self._pid, address, 4), "little")

    def text(self, address: int) -> str:
        return os.fsdecode(self._proc.memory(self._pid, address, 4096).partition(b"\0")[0]) if address else ""

    def first_elements(self, table: int, names: tuple[str, ...]) -> dict[str, str]:
        """Returns element 0 of these array variables, from one of bash's hash tables."""
        found = {}
        for _, entry in zip(range(_MOST_VARIABLES), self._entries(table)):
            if (name := self.text(self.word(entry + 8))) in names:
                array = self.word(self.word(entry + 16) + 8)
                # The ring of elements has a head with the index -1, to which each release points from another place.
                candidates = (self.word(array + 8 * n) for n in (2, 3, 4))
                head = next((at for at in candidates if self.word(at) == _HEAD_INDEX), 0)
                first = self.word(head + 16)
                found[name] = self.text(self.word(first + 8)) if head and first != head else ""
        return found

    def _entries(self, table: int) -> Iterator[int]:
        buckets = self._proc.memory(self._pid, self.word(table), 8 * min(self.integer(table + 8), _MOST_BUCKETS))
        for (entry,) in struct.iter_unpack("Q", buckets[: len(buckets) & ~7]):
            while entry:
                yield entry
                entry = self.word(entry)
