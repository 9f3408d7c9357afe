"""A process's mount table, which tells where a path leads without touching it."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

# Anything else may have a server or a daemon behind it that has stopped answering.
_LOCAL = "ext2 ext3 ext4 xfs btrfs zfs f2fs tmpfs ramfs rootfs devtmpfs devpts overlay squashfs erofs proc sysfs"
_FUSE_WCHANS = ("request_wait_answer", "fuse_")
NFS_WCHANS, LUSTRE_WCHANS = ("rpc_wait", "nfs"), ("ptlrpc",)
_NETWORK_WCHANS = (*NFS_WCHANS, *LUSTRE_WCHANS, "cifs", "smb", "wait_for_response", "ceph", "afs")
_LEAST_ROOM = 64 * 1024  # a write fails before the last blocks are gone


class Mount(NamedTuple):
    point: str
    root: str  # the folder of its file system that shows here
    kind: str
    device: str = ""  # major:minor, which is the same in every mount namespace
    user: int = 0  # who has mounted it, for FUSE

    def is_local(self) -> bool:
        return self.kind in _LOCAL.split()


def parse_mounts(mountinfo: bytes) -> dict[str, Mount]:
    """Returns the mounts by their point, and of several on one point the topmost."""
    mounts = {}
    for line in mountinfo.split(b"\n"):
        fields, _, details = line.partition(b" - ")
        words = fields.split(b" ")
        if len(words) > 4 and details:
            kind, user = _unescape(details.partition(b" ")[0]), details.partition(b",user_id=")[2].partition(b",")[0]
            device, root, point = map(_unescape, words[2:5])
            mount = Mount(point, root, kind, device, int(user) if user.isdigit() else 0)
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


def is_fuse_wchan(wchan: str) -> bool:
    return any(part in wchan for part in _FUSE_WCHANS)


def is_mount_wchan(wchan: str) -> bool:
    """Returns whether a thread that sleeps in this kernel function waits for a FUSE daemon or a file server."""
    return any(part in wchan for part in (*_FUSE_WCHANS, *_NETWORK_WCHANS))


def parse_nfs_received(mountstats: bytes) -> dict[str, int]:
    """Returns the bytes that each NFS mount has had from its server, by its point."""
    received = {}
    for section in (b"\n" + mountstats).split(b"\ndevice ")[1:]:
        head, _, rest = section.partition(b"\n")
        if mount := re.search(rb" mounted on (\S+) with fstype nfs4? ", head):
            rows = (line.split() for line in rest.partition(b"per-op statistics")[2].split(b"\n"))
            received[_unescape(mount[1])] = sum(int(row[5]) for row in rows if len(row) > 5 and row[5].isdigit())
    return received


def is_full(disk: os.statvfs_result) -> bool:
    """Returns whether a file system has run out of blocks or of inodes."""
    if disk.f_flag & os.ST_RDONLY or not disk.f_blocks:
        return False
    room = min(_LEAST_ROOM, disk.f_blocks * disk.f_frsize / 8)
    return disk.f_bavail * disk.f_frsize < room or disk.f_files > 0 == disk.f_favail
