"""Tells files that have only grown from those that changed in another way, with a memory of bounded size."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple, Optional

from ... import limits
from .digests import Sighting, digest
from .view import View


class Growth(NamedTuple):
    name: str
    link: str  # by which the view can open it
    inode: str
    start: int
    end: int
    since: int  # the epoch time of the write before these


@dataclass(eq=False, repr=False)
class Recent:
    """The size and mtime of the files written last, by inode, and one digest for all the others."""

    stamps: dict[str, list[int]] = field(default_factory=dict)
    rest: Optional[int] = None

    def update(self, sightings: list[Sighting], view: View) -> tuple[list[Growth], bool]:
        """The files that have grown, and whether anything else has happened."""
        files = {str(each.status.st_ino): each for each in reversed(sightings)}
        grown, otherwise = [], self._rest(files) != self.rest or not self.stamps.keys() <= files.keys()
        for inode in self.stamps.keys() & files.keys():
            (name, link, status), (size, mtime) = files[inode], self.stamps[inode]
            if status.st_size > size:
                grown.append(Growth(name, link, inode, size, status.st_size, mtime // 10**9))
            elif (status.st_size, status.st_mtime_ns) != (size, mtime):
                otherwise |= status.st_size < size or not _is_on_full_disk(view, link)
        newest = sorted(files, key=lambda inode: -files[inode].status.st_ctime_ns)[: limits.GROWING_FILES]
        self.stamps = {inode: [files[inode].status.st_size, files[inode].status.st_mtime_ns] for inode in newest}
        self.rest = self._rest(files)
        return sorted(grown), otherwise

    def _rest(self, files: dict[str, Sighting]) -> int:
        return sum(digest(each.status) for inode, each in files.items() if inode not in self.stamps) % 2**53


def _is_on_full_disk(view: View, link: str) -> bool:
    """A write that fails for lack of space still moves the mtime."""
    try:
        with open(view.open(link), "rb", buffering=0) as file:
            disk = os.fstatvfs(file.fileno())
    except OSError:
        return False
    return disk.f_blocks > 0 and disk.f_bavail == 0
