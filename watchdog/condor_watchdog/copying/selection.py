"""Which files of a sandbox are copied, in which order, and why the others are not. Only a helper calls this."""

from __future__ import annotations

import os
import re
import stat
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from .. import limits
from ..condor.job import Job
from ..linux.files import FileTree, birth_time
from ..linux.mounts import is_inside, parse_mounts
from ..linux.procfs import Proc, Stat
from ..probes.files.search import is_htcondors
from ..probes.files.variables import parse_environment
from ..probes.logs.probe import START_TOLERANCE

NO_REGULAR_FILE = "links, mounts and other files that are not regular"
UNREADABLE = "files that could not be read"
_CACHES = "caches and installed software"
_CREDENTIAL = re.compile(
    r"\.(pem|key|p12|pfx|keytab|jwt|tkn)$|^(x509up_|bt_u\d|krb5cc|id_(rsa|dsa|ecdsa|ed25519)|tokens\.d$)"
    r"|(^|[._-])(\w*token|credentials)(\.(txt|json))?$",
    re.IGNORECASE,
)
_CACHE_FOLDER = re.compile(r"(?i)(^|[._-])(py)?caches?_*$|^((site|dist)-packages|node_modules|conda-meta)$")
_CACHE_MARKS = {"CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"}
_NAME_BYTES, _PATH_BYTES = 240, 1024  # a part's number must fit beside a name, and a path into a line of chirp
_NAMES_FOR_A_REASON = 100


@dataclass
class File:
    name: str  # in the copy
    path: str  # in the sandbox
    size: int
    sent: int = 0  # bytes, while it is on its way in parts
    note: str = ""

    @property
    def is_log(self) -> bool:
        return "/" not in self.name


@dataclass
class Selection:
    most_bytes: int = 0
    files: list[File] = field(default_factory=list)  # in the order of their sending
    left_out: dict[str, int] = field(default_factory=dict)  # how many, by reason
    examples: dict[str, list[str]] = field(default_factory=dict)  # the first names of those

    @property
    def log_bytes(self) -> int:
        return min(limits.PART_BYTES, self.most_bytes // 4)

    @property
    def over_the_limit(self) -> str:
        return f"files past the limit of {limits.COPY_FILES:,} files or {self.most_bytes / limits.MIB:,g} MB"

    def leave_out(self, reason: str, name: str) -> None:
        self.left_out[reason] = self.left_out.get(reason, 0) + 1
        if self.left_out[reason] <= _NAMES_FOR_A_REASON:
            self.examples.setdefault(reason, []).append(name.lstrip("/"))


def select(job: Job, first: Stat | None, site_megabytes: float) -> Selection:
    """Returns the logs, then what an exit would have sent, and then the other files that this run has written."""
    own_megabytes = job.ad.integer("MaxTransferOutputMB") if job.ad.text("MaxTransferOutputMB") else -1
    selection = Selection(int(min(site_megabytes, own_megabytes if own_megabytes >= 0 else 2**40) * limits.MIB))
    sandbox = _Sandbox(job, selection)
    selection.files += sandbox.logs()
    written = list(sandbox.written_since(sandbox.run_began(first)))
    written.sort(key=lambda each: (0, each[1]) if sandbox.is_output(each[0]) else (1, -each[2]))
    room, most_files = selection.most_bytes - sum(log.size for log in selection.files), limits.COPY_FILES
    for path, size, _ in written:
        if size <= room and most_files and selection.most_bytes:
            selection.files.append(File("files" + path, path, size))
            room, most_files = room - size, most_files - 1
        else:
            selection.leave_out(selection.over_the_limit, path)
    return selection


class _Sandbox:
    """Paths start with a slash, which stands for the scratch folder."""

    def __init__(self, job: Job, selection: Selection) -> None:
        self._job, self._selection, self._tree, ad = job, selection, FileTree(job.scratch), job.ad
        self._mounts = parse_mounts(Proc().read_all("self/mountinfo"))  # even a look at a dead one would hang
        streams = {job.stderr: "stderr", job.stdout: "stdout"}
        self._logs = {path[len(job.scratch) :]: name for path, name in streams.items() if is_inside(path, job.scratch)}
        declared = filter(None, map(str.strip, ad.string("TransferOutput").split(",")))
        self._declared = [os.path.normpath("/" + name.lstrip("/")) for name in declared]
        self._sends_top_level = ad.text("TransferOutput") is None
        variables = parse_environment(ad.string("Environment"))
        credentials = [variables.get("BEARER_TOKEN_FILE", ""), ad.string("X509UserProxy"), ad.string("ScitokensFile")]
        self._credentials = set(map(os.path.basename, [*credentials, variables.get("X509_USER_PROXY", "")]))

    def logs(self) -> Iterator[File]:
        for path, name in reversed(self._logs.items()):
            if not self._selection.log_bytes:
                self._selection.leave_out(self._selection.over_the_limit, name)
            elif status := self._status(path):
                yield File(name, path, min(status.st_size, self._selection.log_bytes))

    def is_output(self, path: str) -> bool:
        if self._sends_top_level:
            return path.count("/") == 1
        return any(is_inside(path, each) for each in self._declared)

    def run_began(self, first: Stat | None) -> float:
        """Returns an epoch time after the last input had come, and before the job wrote anything.

        The starter creates stdout just then, and keeps it when the job starts again after a checkpoint.
        """
        started = time.time() - first.age() if first else time.time()
        for path in filter(self._status, self._logs):
            with suppress(OSError), open(self._tree.open(path), "rb") as file:
                if (born := birth_time(file.fileno())) and born <= started + 2 * START_TOLERANCE:
                    return born
        if first is None or self._job.ad.flag("WantFTOnCheckpoint"):  # better an input too many than a result too few
            return os.lstat(self._job.chirp_config).st_mtime
        return started - START_TOLERANCE

    def written_since(self, began: float) -> Iterator[tuple[str, int, float]]:
        """Yields the path, size and mtime of each file. Unpacking gives a file the archive's mtime."""
        for path, status in self._walk():
            is_made_as_output = path in self._declared and status.st_ctime >= began
            if is_made_as_output or began <= status.st_mtime <= status.st_ctime + 1:
                yield path, status.st_size, status.st_mtime
            else:
                self._selection.leave_out("unchanged inputs, and files that were only unpacked", path)

    def _walk(self) -> Iterator[tuple[str, os.stat_result]]:
        """Yields the regular files that may be copied: the declared outputs first, and then from the top down."""
        folders, entries_left = deque([""]), limits.COPY_ENTRIES
        while folders:
            folder = folders.popleft()
            names = self._list(folder, entries_left)
            entries_left -= len(names)
            if not entries_left:
                self._selection.leave_out(f"folders past the first {limits.COPY_ENTRIES:,} entries", folder + "/")
            elif folder and _CACHE_MARKS.intersection(names):
                self._selection.leave_out(_CACHES, folder + "/")
                continue
            for name in names:
                path = f"{folder}/{name}"
                if is_htcondors(name) or path in self._logs or path == "/" + self._job.user_log:
                    continue
                if reason := self._objection(name, path):
                    self._selection.leave_out(reason, path)
                elif (status := self._status(path, stat.S_IFDIR)) and stat.S_ISREG(status.st_mode):
                    yield path, status
                elif status and _CACHE_FOLDER.search(name):
                    self._selection.leave_out(_CACHES, path + "/")
                elif status:
                    is_declared = any(is_inside(path, each) or is_inside(each, path) for each in self._declared)
                    (folders.appendleft if is_declared else folders.append)(path)

    def _objection(self, name: str, path: str) -> str:
        if name.startswith("."):
            return "hidden files and folders"
        if name in self._credentials or _CREDENTIAL.search(name):
            return "credentials"
        is_too_long = len(os.fsencode(name)) > _NAME_BYTES or len(os.fsencode(path)) > _PATH_BYTES
        return "names that chirp cannot send" if is_too_long or re.search(r"[\n\r]", name) else ""

    def _list(self, folder: str, most: int) -> list[str]:
        try:
            with self._tree.scandir(folder + "/") as listing:
                return sorted(entry.name for entry in islice(listing, most))
        except OSError:
            self._selection.leave_out(UNREADABLE, folder + "/")
            return []

    def _status(self, path: str, or_kind: int = stat.S_IFREG) -> os.stat_result | None:
        """Returns the status of a regular file, or of one of that kind. Any other is left out."""
        try:
            status = None if self._job.scratch + path in self._mounts else self._tree.lstat(path)
        except OSError:
            self._selection.leave_out(UNREADABLE, path)
            return None
        if status and stat.S_IFMT(status.st_mode) in (stat.S_IFREG, or_kind):
            return status
        self._selection.leave_out(NO_REGULAR_FILE, path)
        return None
