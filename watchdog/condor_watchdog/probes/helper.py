"""Runs work that may never return in a child that can be abandoned.

A process that waits for a dead mount may survive SIGKILL. So the child keeps no lock or pipe of the hook's, and holds
a lock of its own for as long as it lives: while it is stuck, no second one starts.
"""

from __future__ import annotations

import os
import select
import signal
import time
from collections.abc import Callable, Iterable
from typing import Any, NoReturn, TypeVar

from .. import limits
from ..linux.children import keep_descriptors
from ..linux.procfs import Proc
from ..storage.codec import parse_json, restore, to_json
from ..storage.folder import StateFolder
from ..text import error_text

T = TypeVar("T")

_BEAT_SECONDS = 0.5
_pipe = -1  # to the parent, in a helper
_last_beat = 0.0


class HelperResult:
    """What a helper has yielded."""

    def __init__(self, failure: str, blocked: bool = False) -> None:
        self.values: list[Any] = []  # as parsed JSON
        self.failure = failure  # why there are no more
        self.blocked = blocked  # it waits for something, as opposed to computing or having crashed


class NoAnswer(Exception):
    pass


def keep_alive() -> None:
    """Long work calls this often, so that it is not taken for a hang."""
    global _last_beat
    if _pipe >= 0 and time.monotonic() - _last_beat > _BEAT_SECONDS:
        _last_beat = time.monotonic()
        os.write(_pipe, b"\n")


def ask_helper(
    folder: StateFolder, name: str, kind: type[T], work: Callable[[], T], seconds: float = limits.HELPER_SECONDS
) -> T:
    answers = run_helper(folder, name, lambda: [work()], seconds)
    if not answers.values:
        raise NoAnswer(answers.failure)
    return restore(kind, answers.values[0])


def run_helper(
    folder: StateFolder,
    name: str,
    work: Callable[[], Iterable[object]],
    seconds: float = limits.HELPER_SECONDS,
    silence: float = limits.SILENCE_SECONDS,
) -> HelperResult:
    """Returns what `work` yields in a child, for as long as it keeps answering."""
    try:
        lock = folder.lock(f"{name}.lock")
    except OSError as error:
        return HelperResult(failure=f"no helper can be started: {error_text(error)}")
    if lock is None:
        return HelperResult(failure="an earlier look has not returned", blocked=True)
    reading, writing = os.pipe()
    try:
        pid = os.fork()
        if pid == 0:
            _serve(work, writing, (lock, folder.descriptor), seconds)
    except OSError as error:
        os.close(reading)
        return HelperResult(failure=f"no helper can be started: {error_text(error)}")
    finally:
        os.close(writing)
        os.close(lock)
    ended = False
    try:
        answers, ended = _listen(pid, reading, time.monotonic() + seconds, silence)
        return answers
    finally:
        if not ended:
            os.kill(pid, signal.SIGKILL)
            ended = bool(select.select([reading], [], [], 0.2)[0]) and not os.read(reading, 1 << 20)
        os.waitpid(pid, 0 if ended else os.WNOHANG)
        os.close(reading)


def _serve(work: Callable[[], Iterable[object]], pipe: int, kept: tuple[int, ...], seconds: float) -> NoReturn:
    global _pipe, _last_beat
    try:
        _pipe, _last_beat = pipe, time.monotonic()
        signal.signal(signal.SIGALRM, signal.SIG_DFL)  # so that it ends even if the hook is killed
        signal.alarm(int(seconds) + 1)
        keep_descriptors(pipe, *kept)
        os.chdir("/")
        with open(pipe, "wb", closefd=False) as parent:
            try:
                for value in work():
                    parent.write(b"=" + to_json(value) + b"\n")
                    parent.flush()
                parent.write(b".\n")
            except Exception as error:
                parent.write(b"!" + to_json(f"the helper failed: {error_text(error)}") + b"\n")
    finally:
        os._exit(0)


def _listen(pid: int, pipe: int, deadline: float, silence: float) -> tuple[HelperResult, bool]:
    """Returns the answers, and whether the helper has ended."""
    received = bytearray()
    answers = HelperResult(failure="the helper was killed")
    ended = False
    heard = time.monotonic()
    while not ended:
        keep_alive()  # a helper may have a helper of its own
        left = deadline - time.monotonic()
        if left > 0 and select.select([pipe], [], [], min(left, _BEAT_SECONDS))[0]:
            data = os.read(pipe, 1 << 16)
            received += data
            ended, heard = not data, time.monotonic()
            continue
        if left > 0 and time.monotonic() - heard < silence:
            continue
        heard = time.monotonic()
        helper = Proc().find(pid)
        answers.blocked = helper is not None and helper.state != "R"  # on a busy machine silence alone is no hang
        if answers.blocked or left <= 0:
            answers.failure = "it does not answer" if answers.blocked else "it takes too long"
            break
    for line in bytes(received).split(b"\n")[:-1]:
        if line.startswith(b"="):
            answers.values.append(parse_json(line[1:]))
        elif line:
            answers.failure = parse_json(line[1:]) if line.startswith(b"!") else ""
    return answers, ended
