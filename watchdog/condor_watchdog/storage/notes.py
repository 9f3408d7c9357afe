"""Small files in /dev/shm, which is where both a job's user and HTCondor's own can write.

The startd would tell of a verdict only minutes later, and never of a job that has left meanwhile. Anyone can forge a
note, so it only says where to look.
"""

import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, Optional

from ..linux.files import read_plain_file
from ..linux.procfs import Proc, Stat, parse_fields
from .codec import parse_json, restore, to_json

_FOLDER = "/dev/shm"
_PREFIX = ".condor_watchdog-note-"
_NOTE_BYTES = 4096
_MOST_ENTRIES = 20_000
_KEPT_SECONDS = 3600  # after its job has left


@dataclass
class Note:
    is_stuck: bool = False
    mounts: list[str] = field(default_factory=list)  # the devices of those that it waits for
    wants_gpus_of: str = ""  # its slot, where the GPU monitor's figures do not reach its sandbox


class FoundNote(NamedTuple):
    note: Note
    owner: int
    age: float
    is_running: bool


def note_path(starter: Stat) -> str:
    return f"{_FOLDER}/{_PREFIX}{starter.parent}-{starter.pid}-{starter.started}"


def write_note(starter: Stat, note: Note) -> None:
    """An empty note is removed. Only its owner can remove one, so each tick that writes clears up old ones."""
    if note == Note():
        with suppress(OSError):
            os.unlink(note_path(starter))
        return
    write_file(note_path(starter), to_json(note))
    for entry in _entries(_PREFIX):
        with suppress(OSError):
            if time.time() - entry.stat(follow_symlinks=False).st_mtime > _KEPT_SECONDS:
                os.unlink(entry.path)


def read_notes(proc: Proc, startd: int) -> list[FoundNote]:
    found = []
    for entry in _entries(f"{_PREFIX}{startd}-"):
        with suppress(OSError, ValueError):
            data, status = read_plain_file(entry.path, _NOTE_BYTES)
            starter = proc.find(int(entry.name.split("-")[-2]))
            is_running = starter is not None and note_path(starter) == entry.path
            note = restore(Note, parse_json(data))
            found.append(FoundNote(note, status.st_uid, time.time() - status.st_mtime, is_running))
    return found


def gpu_figures_path(startd: int, slot: str) -> str:
    return f"{_FOLDER}/{_PREFIX}gpus-{startd}-{slot}"


def check_user(proc: Proc, startd: int) -> Optional[int]:
    """Returns the uid that the node's check has, which is the startd's effective one."""
    uids = parse_fields(proc.read_all(f"{startd}/status")).get(b"Uid", b"").split()
    return int(uids[1]) if uids else None


def write_file(path: str, data: bytes) -> None:
    """Writes all or nothing, for all to read."""
    temporary = f"{path}.{os.getpid()}"
    with suppress(OSError):
        with open(temporary, "xb") as file:
            os.fchmod(file.fileno(), 0o644)
            file.write(data)
        os.rename(temporary, path)
    with suppress(OSError):
        os.unlink(temporary)


def _entries(prefix: str) -> "list[os.DirEntry[str]]":
    with suppress(OSError), os.scandir(_FOLDER) as listing:
        return [entry for _, entry in zip(range(_MOST_ENTRIES), listing) if entry.name.startswith(prefix)]
    return []
