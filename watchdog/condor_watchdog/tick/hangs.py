"""The format of `Hangs`: a job's last verdicts as `time|machine|cause|where`, with `; ` between them."""

import re
from typing import NamedTuple

from .. import limits
from ..text import clean

_FIELD_BYTES = (64, 30, 80)  # so that five fit into one value
_ENTRY = r"([0-9]{1,11})\|([^|]*)\|([^|]*)\|([^|]*)"


class Hang(NamedTuple):
    time: int
    machine: str
    cause: str
    where: str


def format_hangs(hangs: list[Hang]) -> str:
    def plain(text: str, most: int) -> str:
        return re.sub(r'[|;"\\]', " ", clean(text)).encode()[:most].decode(errors="ignore").strip()

    entries = dict.fromkeys("|".join([str(hang.time), *map(plain, hang[1:], _FIELD_BYTES)]) for hang in hangs)
    return "; ".join(list(entries)[-limits.HANGS :])


def parse_hangs(text: str) -> list[Hang]:
    """Returns the entries that are well formed: a job can publish anything."""
    entries = (re.fullmatch(_ENTRY, entry) for entry in text[:2000].split("; ") if entry)
    return [Hang(int(entry[1]), entry[2], entry[3], entry[4]) for entry in entries if entry][-limits.HANGS :]
