"""A process's address space. Reading it can wait for a process in D state, so only helpers do."""

from __future__ import annotations

import os
from bisect import bisect_right
from typing import NamedTuple

from .proc import Proc


class Mapping(NamedTuple):
    start: int
    end: int
    permissions: str  # as `r-xp`; the last is `s` where it is shared
    offset: int  # in the file
    device: str
    inode: int
    path: str  # or a name such as `[stack]`, or empty

    def is_code(self) -> bool:
        return "x" in self.permissions

    def is_file(self) -> bool:
        return self.inode != 0 and self.path.startswith("/")

    def file_name(self) -> str:
        return os.path.basename(self.path.removesuffix(" (deleted)"))


def parse_maps(data: bytes) -> list[Mapping]:
    """In the order of their addresses."""
    mappings = []
    for line in data.split(b"\n"):
        try:
            span, permissions, offset, device, inode, *path = os.fsdecode(line).split(None, 5)
            start, end = (int(address, 16) for address in span.split("-"))
            mappings.append(Mapping(start, end, permissions, int(offset, 16), device, int(inode), "".join(path)))
        except ValueError:
            continue
    return sorted(mappings)


def read_maps(proc: Proc, pid: int) -> list[Mapping]:
    """Empty where the process has ended or is denied to us."""
    return parse_maps(proc.read_all(f"{pid}/maps"))


def mapping_at(mappings: list[Mapping], address: int) -> Mapping | None:
    index = bisect_right(mappings, (address + 1,)) - 1
    return mappings[index] if index >= 0 and address < mappings[index].end else None
