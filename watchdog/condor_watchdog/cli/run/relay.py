"""Passes each signal on to the command, unless that has got it too."""

from __future__ import annotations

import os
import select
import signal
import struct
import time
from contextlib import suppress

from ...linux.procfs import Proc
from .children import fork

PASSED_ON = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGCHLD}
_FROM_A_TERMINAL_TO_STOP = (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)
_RECORD = struct.Struct("iid")  # signal, sender, time
_ASK = signal.SIGCHLD
_SWEEP_SECONDS = 0.03  # for a sender that goes through the processes one by one
_LONGEST_SWEEP_SECONDS = 0.5  # on a busy machine it may wait for a core half-way
_SAME_SIGNAL_SECONDS = 2
_ARGUMENT_FIELDS = slice(45, 47)  # of /proc/PID/stat, after the name


class Witness:
    """Nothing tells a signal for our process group from one for us alone, except that a second process gets it too."""

    def __init__(self) -> None:
        self._parent = os.getpid()
        self._records, writing = os.pipe()
        self._seen: list[tuple[int, int, float]] = []
        self.pid = fork(lambda: self._testify(writing), keeping=(writing,))
        os.close(writing)

    def has_got(self, number: int, sender: int) -> bool:
        began = time.monotonic()
        time.sleep(_SWEEP_SECONDS)
        while time.monotonic() < began + _LONGEST_SWEEP_SECONDS and _is_running(sender):
            time.sleep(_SWEEP_SECONDS)
        os.kill(self.pid, _ASK)
        while select.select([self._records], [], [], _SAME_SIGNAL_SECONDS)[0]:
            data = os.read(self._records, _RECORD.size)
            if not data or not _RECORD.unpack(data)[0]:
                break
            self._seen.append(_RECORD.unpack(data))
        self._seen = [each for each in self._seen if each[2] > began - _SAME_SIGNAL_SECONDS]
        same = [each for each in self._seen if each[:2] == (number, sender)]
        for each in [each for each in same if each[2] < began] or same[:1]:  # those that waited for us have merged
            self._seen.remove(each)
        return bool(same)

    def _testify(self, records: int) -> int:
        _take_another_name()
        while os.getppid() == self._parent:
            received = signal.sigtimedwait([*PASSED_ON, _ASK], 5)
            is_asked = received is not None and received.si_signo == _ASK
            while received:
                if received.si_signo != _ASK:
                    os.write(records, _RECORD.pack(received.si_signo, received.si_pid, time.monotonic()))
                received = signal.sigtimedwait(PASSED_ON, 0)
            if is_asked:
                os.write(records, _RECORD.pack(0, 0, 0))
        return 0


def _is_running(pid: int) -> bool:
    process = Proc().find(pid)
    return process is not None and process.state == "R"


def _take_another_name() -> None:
    """A signal sent by our name would else reach the witness too, and pass for one that the command has got."""
    with suppress(OSError, ValueError):
        with open("/proc/self/comm", "w") as name:
            name.write("signal-witness")
        start, end = map(int, Proc().read("self/stat").rpartition(b")")[2].split()[_ARGUMENT_FIELDS])
        with open("/proc/self/mem", "r+b", buffering=0) as memory:
            os.pwrite(memory.fileno(), b"signal-witness".ljust(end - start, b"\0")[: end - start], start)


def stand_in(command: int, witness: Witness, watcher: int) -> tuple[int, set[int]]:
    """Until the command ends. Returns its exit code, and the signals that came."""
    signals: set[int] = set()
    told_to_stop = is_stopped = 0
    while True:
        pid, status = os.waitpid(command, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
        if pid and not (os.WIFSTOPPED(status) or os.WIFCONTINUED(status)):
            return os.waitstatus_to_exitcode(status), signals | {*signal.sigpending()}
        is_stopped = os.WIFSTOPPED(status) if pid else is_stopped
        if is_stopped and told_to_stop:  # a shell waits for that. A command that stops unasked is one to report
            _stop(told_to_stop, watcher)
            told_to_stop = 0
        received = signal.sigwaitinfo([*PASSED_ON, signal.SIGCHLD])
        number, sender = received.si_signo, received.si_pid
        if number == signal.SIGCHLD or sender == os.getpid():  # as SIGPIPE does for a write of our own
            continue
        signals.add(number)
        told_to_stop = number if number in _FROM_A_TERMINAL_TO_STOP else 0 if number == signal.SIGCONT else told_to_stop
        for_the_group = witness.has_got(number, sender)
        with suppress(OSError):
            if sender == command and not for_the_group:
                os.kill(os.getppid() or os.getpid(), number)  # it was meant for its parent
            elif sender != command and not (for_the_group and os.getpgid(command) == os.getpgrp()):
                os.kill(command, number)


def _stop(number: int, watcher: int) -> None:
    if signal.SIGCONT in signal.sigpending():
        return
    os.kill(watcher, signal.SIGSTOP)
    signal.raise_signal(number)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    signal.pthread_sigmask(signal.SIG_BLOCK, [number])
    os.kill(watcher, signal.SIGCONT)
