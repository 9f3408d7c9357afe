"""Starts the command as a shell would, and our own children beside it."""

from __future__ import annotations

import ctypes
import errno
import os
import shutil
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from ...linux.children import keep_descriptors
from ...linux.procfs import Proc
from ...text import error_text
from ..terminal import CommandError

_SET_PARENT_DEATH_SIGNAL, _SET_PTRACER = 1, 0x59616D61


class Inheritance:
    """What our caller has handed us for the command. From here on every signal waits until it is asked for."""

    def __init__(self) -> None:
        self.mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        self.ignores_children = signal.signal(signal.SIGCHLD, signal.SIG_DFL) == signal.SIG_IGN
        self.descriptors = [number for number in Proc().numbers("self/fd") if _is_inherited(number)]
        while (nowhere := os.open(os.devnull, os.O_RDWR)) <= 2:
            pass  # a closed one is filled for us alone: Python's descriptors do not outlast an exec
        os.close(nowhere)

    def let_go(self) -> None:
        """Closes the command's descriptors, so that a pipe ends when the command closes it. We keep stderr."""
        nowhere = os.open(os.devnull, os.O_RDWR)
        for number in self.descriptors:
            if number < 2:
                os.dup2(nowhere, number)
            elif number > 2:
                os.close(number)
        os.close(nowhere)


class Command:
    """It has its pid at once, but begins only at `release`, when all that serves it is in place."""

    def __init__(
        self, words: list[str], environment: dict[str, str], inheritance: Inheritance, outputs: dict[int, int]
    ) -> None:
        self._name = words[0]
        gate, self._gate = os.pipe()
        self._failure, failure = os.pipe()
        parent = os.getpid()

        def begin() -> int:
            os.close(self._gate)
            _die_with_parent()
            _prctl(_SET_PTRACER, parent)  # under Yama only this lets our helpers, its siblings, read its stacks
            if os.read(gate, 1) and os.getppid() == parent:
                try:
                    _restore(inheritance, outputs)
                    _execute(words, environment)
                except (OSError, ValueError) as error:
                    os.write(failure, error_text(error).encode())
                    return 127 if isinstance(error, FileNotFoundError) or not words[0] else 126
            return 126

        self.pid = fork(begin)
        os.close(gate)
        os.close(failure)

    def release(self) -> None:
        with suppress(BrokenPipeError):  # it has been killed already
            os.write(self._gate, b".")
        os.close(self._gate)
        why = os.read(self._failure, 1000).decode()
        os.close(self._failure)
        if why:
            raise CommandError(f"{self._name}: {why}", os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1]))


def fork(work: Callable[[], int], keeping: tuple[int, ...] | None = None) -> int:
    """Runs the work in a child, and returns its pid. With `keeping`, the child holds no other descriptor."""
    pid = os.fork()
    if pid == 0:
        status = 1
        try:
            if keeping is not None:
                keep_descriptors(*keeping)
            status = work()
        finally:
            os._exit(status)
    return pid


def _is_inherited(descriptor: int) -> bool:
    try:
        return os.get_inheritable(descriptor)
    except OSError:
        return False  # the listing's own


def _die_with_parent() -> None:
    """SIGKILL is the one signal that ends us and cannot be passed on."""
    _prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)


def _prctl(option: int, value: int) -> None:
    ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


def _restore(inheritance: Inheritance, outputs: dict[int, int]) -> None:
    for stream, descriptor in outputs.items():
        os.dup2(descriptor, stream)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these
        signal.signal(number, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if inheritance.ignores_children:
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_SETMASK, inheritance.mask)


def _execute(words: list[str], environment: dict[str, str]) -> NoReturn:
    try:
        os.execvpe(words[0], words, environment)
    except OSError as error:
        script = shutil.which(words[0]) if error.errno == errno.ENOEXEC else None
        if script is None:
            raise
        with open(script, "rb") as file:
            if b"\0" in file.readline(200):  # a program for another machine
                raise
    os.execve("/bin/sh", ["/bin/sh", script, *words[1:]], environment)
