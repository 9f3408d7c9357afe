"""`condor_watchdog run`: start a command, have it watched, and stand in for it towards our caller."""

from __future__ import annotations

import argparse
import math
import os
import resource
import shutil
import signal
import tempfile
import time

from ...condor.ad import Ad
from ...linux.children import descendants, signal_all
from ...settings.common import LOG_FILES
from .children import Command, Inheritance, fork
from .plan import Plan, make_plan
from .relay import Witness, stand_in
from .tee import ENDING_SIGNALS, Tee
from .watcher import END_SIGNAL, STUCK_STATUS, Watcher

_CLOCK_TICK = 0.011
_LAST_OUTPUT_SECONDS = 5  # of a command that was ended, perhaps since nobody reads its output


def main(arguments: argparse.Namespace) -> int:
    inheritance = Inheritance()
    workspace = tempfile.mkdtemp(prefix="condor_watchdog-")
    try:
        status = _run(make_plan(arguments, workspace), inheritance)
    finally:
        shutil.rmtree(workspace, ignore_errors=True)
    if status < 0:  # die as the command did
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [-status])
        signal.raise_signal(-status)
    return status if status >= 0 else 128 - status


def _run(plan: Plan, inheritance: Inheritance) -> int:
    tee = Tee(plan.taps, plan.job.interval)
    if plan.options[LOG_FILES]:  # file times are coarse: this puts a clear gap between old logs and new
        time.sleep(_CLOCK_TICK)
    plan.job.launched = time.time() - _CLOCK_TICK
    command = Command(plan.command, plan.environment, inheritance, tee.redirections)
    plan.job.pid = command.pid
    tee.hand_over()
    inheritance.let_go()
    witness = Witness()
    try:
        command.release()
        watcher = Watcher(plan)
        watching = fork(watcher.watch, keeping=(0, 1, 2))
        status, signals = stand_in(command.pid, witness, watching)
    finally:
        os.kill(witness.pid, signal.SIGKILL)
        os.waitpid(witness.pid, 0)
    was_stuck = _dismiss(watching)
    tee.finish(_LAST_OUTPUT_SECONDS if was_stuck else math.inf)
    watcher.finish(keep_verdict=was_stuck or bool(signals & _ending_signals(plan.job.ad)))
    watcher.tell_longest_quiet(ended_by_itself=not was_stuck and status >= 0 and not signals & set(ENDING_SIGNALS))
    return STUCK_STATUS if was_stuck else status


def _dismiss(watcher: int) -> bool:
    """Ends the watcher, and returns whether it has ended the command. If it is busy with that, it finishes."""
    leftovers = descendants(watcher)
    os.kill(watcher, END_SIGNAL)
    os.kill(watcher, signal.SIGCONT)
    status = os.waitstatus_to_exitcode(os.waitpid(watcher, 0)[1])
    signal_all(leftovers, signal.SIGKILL)
    return status == STUCK_STATUS


def _ending_signals(ad: Ad) -> set[int]:
    """Returns the signals with which HTCondor ends this job, as it does at a hold."""
    numbers: set[int] = {signal.SIGTERM, signal.SIGQUIT}
    for name in ("KillSig", "HoldKillSig", "RemoveKillSig"):
        numbers.add(signal.Signals.__members__.get(ad.string(name).upper()) or ad.integer(name))
    return numbers
