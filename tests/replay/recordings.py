"""The stored recordings: a file for each case of the scorecard, with the ticks of each of its watchers."""

import json
import lzma
import re
import sys
import tempfile
from pathlib import Path
from zlib import crc32

from tests.support import PROJECT

FOLDER = PROJECT / "tests/data/recordings"
SUFFIX = ".json.xz"


def name_of(case):
    """Several rows may run one program, so the name ends in a digest of the settings."""
    words = re.findall(r"[\w.-]+", f"{case.command} {getattr(case.staging, '__name__', case.staging)}")
    return "-".join([*words, f"{crc32(repr([case.command, case.settings]).encode()) % 2**16:04x}"])


def save(case, lines_by_watcher, folders):
    """`folders` has a stand-in for each of the machine's folders."""
    folders = {**folders, sys.prefix: "/venv", PROJECT: "/project", sys.base_prefix: "/usr", Path.home(): "/home"}
    folders[tempfile.gettempdir()] = "/scratch"  # last, since the others may be in it
    text = json.dumps(
        {key: list(map(json.loads, lines.splitlines())) for key, lines in sorted(lines_by_watcher.items())}
    )
    for folder, stand_in in folders.items():
        text = re.sub(rf"(?<![\w.-]){re.escape(str(folder))}(?![\w.-])", stand_in, text)
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / (name_of(case) + SUFFIX)).write_bytes(lzma.compress(text.encode()))


def load(name):
    return json.loads(lzma.decompress((FOLDER / (name + SUFFIX)).read_bytes()))


def names():
    return sorted(path.name.removesuffix(SUFFIX) for path in FOLDER.iterdir())
