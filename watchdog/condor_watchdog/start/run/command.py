"""`condor_watchdog run`: start a command, have it watched, and stand in for it towards our caller."""

from __future__ import annotations

import argparse
import os
import resource
import shutil
import signal
import tempfile
import time
from collections.abc import Callable

import psutil

from ...cli.terminal import CommandError
from ...linux.signals import signal_all
from ...settings.common import LOG_FILES
from ...text import cause
from ..hook import open_standard_descriptors
from .plan import Plan, make_plan
from .tee import Tee
from .watcher import STUCK_STATUS, Watcher

_PASSED_ON = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
_FROM_THE_TERMINAL = 0x80  # SI_KERNEL: the command shares our process group, and has it already
_CLOCK_TICK = 0.011


def main(arguments: argparse.Namespace) -> int:
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        raise CommandError("run needs a command, as in: condor_watchdog run --stall-timeout 30s -- ./simulate", 2)
    open_standard_descriptors()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [*_PASSED_ON, signal.SIGCHLD])
    workspace = tempfile.mkdtemp(prefix="condor_watchdog-")
    try:
        status = _run(command, make_plan(arguments, workspace), set(mask))
    finally:
        shutil.rmtree(workspace, ignore_errors=True)
    if status < 0:  # die as the command did
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [-status])
        signal.raise_signal(-status)
    return status if status >= 0 else 128 - status


def _run(command: list[str], plan: Plan, mask: set[int]) -> int:
    tee = Tee(plan.copies) if plan.copies else None
    if plan.options[LOG_FILES]:  # file times are coarse: this puts a clear gap between old logs and new
        time.sleep(_CLOCK_TICK)
    plan.job.launched = time.time() - _CLOCK_TICK
    try:
        plan.job.pid = os.posix_spawnp(
            command[0],
            command,
            plan.environment,
            file_actions=tee.redirections() if tee else [],
            setsigmask=mask,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
        )
    except (OSError, ValueError) as error:
        raise CommandError(
            f"{command[0]}: {cause(error)}", 127 if isinstance(error, FileNotFoundError) else 126
        ) from None
    copier = _fork(tee.copy) if tee else 0
    if tee:
        tee.hand_over()
    watcher = Watcher(plan)
    status, was_signalled = _supervise(plan.job.pid, _fork(watcher.watch))
    if tee:
        tee.finish()
        os.waitpid(copier, 0)
    watcher.finish(keep_verdict=was_signalled or status is None)
    return STUCK_STATUS if status is None else status


def _fork(work: Callable[[], int]) -> int:
    pid = os.fork()
    if pid == 0:
        status = 1
        try:
            status = work()
        finally:
            os._exit(status)
    return pid


def _supervise(command: int, watcher: int) -> tuple[int | None, bool]:
    """The command's exit code, None if the watcher ended it; and whether we were told to stop."""
    was_signalled = False
    while (ended := os.waitpid(command, os.WNOHANG))[0] == 0:
        received = signal.sigwaitinfo([*_PASSED_ON, signal.SIGCHLD])
        if received.si_signo != signal.SIGCHLD:
            was_signalled |= received.si_signo in (signal.SIGTERM, signal.SIGQUIT)
            if received.si_code != _FROM_THE_TERMINAL or received.si_signo == signal.SIGHUP:
                os.kill(command, received.si_signo)
    # The watcher takes this as the end, unless it is busy ending the command.
    leftovers = psutil.Process(watcher).children(recursive=True)
    os.kill(watcher, signal.SIGALRM)
    os.kill(watcher, signal.SIGCONT)
    killed = os.waitstatus_to_exitcode(os.waitpid(watcher, 0)[1]) == STUCK_STATUS
    signal_all(leftovers, signal.SIGKILL)
    return None if killed else os.waitstatus_to_exitcode(ended[1]), was_signalled
