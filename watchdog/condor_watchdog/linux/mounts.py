"""A process's mount table, which tells where a path leads without touching it."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

# Anything else may have a server or a daemon behind it that has stopped answering.
_LOCAL = "ext2 ext3 ext4 xfs btrfs zfs f2fs tmpfs ramfs rootfs devtmpfs devpts overlay squashfs erofs proc sysfs"


class Mount(NamedTuple):
    point: str
    root: str  # the folder of its file system that shows here
    kind: str

    def is_local(self) -> bool:
        return self.kind in _LOCAL.split()


def parse_mounts(mountinfo: bytes) -> dict[str, Mount]:
    """By mount point; of several on one point, the topmost."""
    mounts = {}
    for line in mountinfo.split(b"\n"):
        fields, _, details = line.partition(b" - ")
        words = fields.split(b" ")
        if len(words) > 4 and details:
            mount = Mount(_unescape(words[4]), _unescape(words[3]), _unescape(details.partition(b" ")[0]))
            mounts[mount.point] = mount
    return mounts


def _unescape(word: bytes) -> str:
    return os.fsdecode(re.sub(rb"\\([0-3][0-7]{2})", lambda code: bytes([int(code[1], 8)]), word))


def mount_of(path: str, mounts: dict[str, Mount]) -> Mount | None:
    while path not in mounts:
        if os.path.dirname(path) == path:
            return None
        path = os.path.dirname(path)
    return mounts[path]


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
