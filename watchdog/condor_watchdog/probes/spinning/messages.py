"""A digest that changes when a message moves between ranks, through shared memory or a descriptor."""

from __future__ import annotations

import mmap
import os
import zlib
from collections.abc import Iterator

from ...linux.maps import Mapping
from ...linux.proc import Denied, Proc
from ..helper import keep_alive
from .libraries import AddressSpace

MOST_BYTES = 512 << 20
_PAGES_AT_ONCE = 1 << 16
# The last byte of an entry in `pagemap` has the bit for "present".
_IS_PRESENT = bytes(byte >> 7 for byte in range(256))


def digest_messages(proc: Proc, spaces: list[AddressSpace]) -> int:
    digest = 0
    hashed: dict[tuple[str, int, int], int] = {}  # every rank maps the segments of all the others
    room = MOST_BYTES
    for space in spaces:
        digest = zlib.crc32(repr(proc.io(str(space.pid))).encode(), digest)
        with open(f"{proc.root}/{space.pid}/pagemap", "rb", buffering=0) as pagemap:
            for address, size in _new_pages(pagemap.fileno(), space.mappings, hashed):
                if (room := room - size) < 0:
                    raise Denied(f"the ranks share more than {MOST_BYTES >> 20} MiB of memory")
                digest = zlib.crc32(proc.memory(space.pid, address, size), digest)
    return digest


def _new_pages(
    pagemap: int, mappings: list[Mapping], hashed: dict[tuple[str, int, int], int]
) -> Iterator[tuple[int, int]]:
    """Runs of pages that are present, since reading any other shared page would allocate it."""
    step = _PAGES_AT_ONCE * mmap.PAGESIZE
    for mapping in mappings:
        if mapping.permissions[1::2] != "ws":
            continue
        for start in range(mapping.start, mapping.end, step):
            keep_alive()
            count = min(step, mapping.end - start) // mmap.PAGESIZE
            entries = os.pread(pagemap, 8 * count, start // mmap.PAGESIZE * 8)
            present = int.from_bytes(entries[7::8].translate(_IS_PRESENT), "little")  # a byte for each page
            part = (mapping.device, mapping.inode, mapping.offset + start - mapping.start)
            new = (present & ~hashed.get(part, 0)).to_bytes(count + 1, "little")
            hashed[part] = present | hashed.get(part, 0)
            end = 0
            while (first := new.find(1, end)) >= 0:
                end = min(new.find(0, first), first + 1024)
                yield start + first * mmap.PAGESIZE, (end - first) * mmap.PAGESIZE
