"""One tick's share of a copy. It runs in a helper, and keeps its progress in a file, so that any tick can go on."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Optional

from .. import limits
from ..condor.chirp import Chirp, ChirpError, Refused, ShadowAway
from ..condor.policy import present_fate
from ..linux.children import is_alive
from ..linux.files import FileTree
from ..probes.base import ProbeContext
from ..probes.liveness import LivenessProbe
from ..storage.codec import to_json
from .contents import CONTENTS, ON_ITS_WAY, POST_MORTEM, folder_name, format_contents, piece_name
from .selection import NO_REGULAR_FILE, UNREADABLE, File, Selection, select

_PROGRESS = "copy.json"
_MOST_FOLDERS = 1000
_CHECK_SECONDS = 1


@dataclass
class Progress:
    began: float  # which tells this copy from an earlier one of the run
    folder: str = ""
    selection: Optional[Selection] = None  # its files are those that are still to be sent
    copied: list[File] = field(default_factory=list)
    is_over: bool = False
    failure: str = ""
    is_unanswered: bool = False  # a file call was, so the file system at home may be dead


class Sender:
    def __init__(self, context: ProbeContext, began: float, post_mortem: str) -> None:
        self._context, self._job, self._post_mortem = context, context.job, post_mortem
        self._first = context.seen[LivenessProbe].first
        self._chirp = Chirp(self._job.chirp_config, starter=self._job.starter, each=limits.FILE_CALL_SECONDS)
        self._tree, self._made = FileTree(self._job.scratch), {""}
        earlier = context.folder.load(_PROGRESS, Progress, limits.STATE_BYTES)
        self._progress = earlier if earlier and earlier.began == began else Progress(began)

    def send(self, is_last: bool) -> Progress:
        """Sends for a tick's time. After the last tick's, the copy ends with what it has."""
        progress = self._progress
        try:
            if not progress.is_over and (ending := self._send_files(is_last)) is not None:
                self._finish(ending)
                progress.is_over = True
        except ShadowAway:
            pass
        except ChirpError as error:
            progress.is_over, progress.is_unanswered, progress.failure = True, True, error.why
        self._save()
        return progress

    def _send_files(self, is_last: bool) -> str | None:
        """Returns why the copy ends, or None where a later tick is to go on."""
        progress, checked, began = self._progress, float("-inf"), time.monotonic()
        try:
            for _ in self._pieces():
                if self._first and not is_alive(self._first):
                    return None
                if (now := time.monotonic()) - checked >= _CHECK_SECONDS:
                    checked = now
                    self._save()
                    try:
                        if not present_fate(self._job, self._chirp):
                            return "the job was spared"
                    except ChirpError:  # that was no file call, so the copy may go on later
                        return None
                if now - began > limits.COPY_SECONDS:
                    progress.failure = "its time ran out" if is_last else ""
                    return progress.failure or None
        except Refused as refusal:
            progress.failure = str(refusal)
        return progress.failure

    def _pieces(self) -> Iterator[None]:
        """Sends all but the contents, and yields before each file or part."""
        progress, job = self._progress, self._job
        if not progress.folder:
            progress.folder = self._make_folder()
            self._save()
        if progress.selection is None:
            has_files = job.transfers_files and not job.is_spooled
            megabytes = self._context.options.site.max_copy_megabytes
            progress.selection = select(job, self._first, megabytes) if has_files else Selection()
        self._put(POST_MORTEM, self._post_mortem.encode())
        selection = progress.selection
        while selection.files:
            yield
            file = selection.files[0]
            try:
                data = self._read(file, selection)
            except (OSError, ValueError) as why:
                self._leave_out(selection, UNREADABLE if isinstance(why, OSError) else str(why))
                continue
            self._put(piece_name(file, file.sent), data)
            file.sent += len(data)
            if file.sent == file.size:
                progress.copied.append(selection.files.pop(0))

    def _finish(self, ending: str) -> None:
        selection = self._progress.selection
        if selection is not None:
            while selection.files:
                self._leave_out(selection, f"files that were not reached, since {ending}")
            try:
                self._put(CONTENTS, format_contents(self._job, selection, self._progress.copied))
            except Refused as refusal:
                self._progress.failure = self._progress.failure or str(refusal)

    def _read(self, file: File, selection: Selection) -> bytes:
        """Returns the next piece, whole, since the starter pads a short one. A ValueError says why there is none."""
        if not stat.S_ISREG(self._tree.lstat(file.path).st_mode):  # merely opening a FIFO would wake its writer
            raise ValueError(NO_REGULAR_FILE)
        with open(self._tree.open(file.path), "rb") as source:
            before, start = os.fstat(source.fileno()), file.sent
            if file.is_log:
                file.size = min(before.st_size, selection.log_bytes)
                start = before.st_size - file.size
                file.note = f"the end of {before.st_size} bytes" if start else ""
            elif not file.sent and before.st_size != file.size:
                file.size = before.st_size
                if sum(each.size for each in selection.files + self._progress.copied) > selection.most_bytes:
                    raise ValueError(selection.over_the_limit)
            length = min(limits.PART_BYTES, file.size - file.sent)
            data = os.pread(source.fileno(), length, start)
            after = os.fstat(source.fileno())
        if len(data) < length:
            raise ValueError("files that shrank while they were read")
        if not file.is_log and (after.st_size, after.st_mtime_ns) != (file.size, before.st_mtime_ns):
            file.note = "it changed while it was copied"
        return data

    def _leave_out(self, selection: Selection, reason: str) -> None:
        """Gives up the next file. Those of its parts that have arrived would pass for all of it, so they go."""
        file = selection.files[0]
        for offset in range(0, file.sent, limits.PART_BYTES):
            self._chirp.remove(f"{self._progress.folder}/{piece_name(file, offset)}")
        selection.leave_out(reason, file.name if file.is_log else file.path)
        del selection.files[0]

    def _make_folder(self) -> str:
        for number in range(1, _MOST_FOLDERS):
            if self._chirp.make_folder(name := folder_name(*self._job.id, number)):
                return name
        raise Refused("every name for its folder is taken")

    def _put(self, name: str, data: bytes) -> None:
        top, parts = self._progress.folder, name.split("/")
        for folder in ("/".join(parts[:depth]) for depth in range(len(parts))):
            if folder not in self._made:
                self._chirp.make_folder(f"{top}/{folder}")
                self._made.add(folder)
        self._chirp.put_file(f"{top}/{name}", data, f"{top}/{ON_ITS_WAY}")

    def _save(self) -> None:
        with suppress(OSError):  # the job may be stuck because this very disk is full
            self._context.folder.write(_PROGRESS, to_json(self._progress))
