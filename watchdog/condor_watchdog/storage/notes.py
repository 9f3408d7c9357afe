"""Small files in /dev/shm, which is where both a job's user and HTCondor's own can write.

The startd would tell of a verdict only minutes later, and never of a job that has left meanwhile. Anyone can forge a
note, so it only says where to look.
"""

import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, Optional

from ..linux.files import read_plain_file
from ..linux.procfs import Proc, Stat, exists, parse_fields
from .codec import parse_json, restore, to_json

_FOLDER = "/dev/shm"
_PREFIX = ".condor_watchdog-note-"
_NOTE_BYTES = 4096
_MOST_NOTES = 5000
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


def note_path(starter: int, seen: Optional[Stat]) -> str:
    """`seen` is that process, unless `hidepid` hides it."""
    return f"{_FOLDER}/{_PREFIX}{seen.parent if seen else 0}-{starter}-{seen.started if seen else 0}"


def write_note(path: str, note: Note) -> None:
    """An empty note is removed. Only its owner can remove one, so each tick that writes clears up old ones."""
    if note == Note():
        with suppress(OSError):
            os.unlink(path)
        return
    if not write_file(path, to_json(note)) and note.mounts:  # another user has taken the name
        write_file(path + os.urandom(8).hex(), to_json(note))
    for entry in islice(_entries(_PREFIX), _MOST_NOTES):
        with suppress(OSError):
            if time.time() - entry.stat(follow_symlinks=False).st_mtime > _KEPT_SECONDS:
                os.unlink(entry.path)


def read_notes(proc: Proc, startd: int) -> list[FoundNote]:
    """Returns those of the startd's jobs. Each user has a limit, so that nobody can crowd out another's."""
    found, counts = [], Counter[int]()
    for entry in _entries(f"{_PREFIX}{startd}-", f"{_PREFIX}0-"):
        with suppress(OSError, ValueError, OverflowError):
            owner = entry.stat(follow_symlinks=False).st_uid
            counts[owner] += 1
            if counts[owner] > _MOST_NOTES:
                continue
            data, status = read_plain_file(entry.path, _NOTE_BYTES)
            starter, age = int(entry.name.split("-")[-2]), time.time() - status.st_mtime
            seen = proc.find(starter)
            is_there = seen.name == "condor_starter" if seen else exists(starter)
            is_running = is_there and entry.path in (note_path(starter, seen), note_path(starter, None))
            found.append(FoundNote(restore(Note, parse_json(data)), status.st_uid, age, is_running))
    return found


def gpu_figures_path(startd: int, slot: str) -> str:
    return f"{_FOLDER}/{_PREFIX}gpus-{startd}-{slot}"


def check_user(proc: Proc, startd: int) -> Optional[int]:
    """Returns the uid that the node's check has, which is the startd's effective one."""
    uids = parse_fields(proc.read_all(f"{startd}/status")).get(b"Uid", b"").split()
    return int(uids[1]) if uids else None


def write_file(path: str, data: bytes) -> bool:
    """Writes all or nothing, for all to read. Returns whether it did."""
    temporary = f"{_FOLDER}/{_PREFIX}new-{os.urandom(8).hex()}"
    with suppress(OSError):
        with open(temporary, "xb") as file:
            os.fchmod(file.fileno(), 0o644)
            file.write(data)
        os.rename(temporary, path)
        return True
    with suppress(OSError):
        os.unlink(temporary)
    return False


def _entries(*prefixes: str) -> "Iterator[os.DirEntry[str]]":
    with suppress(OSError), os.scandir(_FOLDER) as listing:
        yield from (entry for entry in listing if entry.name.startswith(prefixes))
