"""The sweep's process: its rounds, and the signals by which HTCondor steers it."""

from __future__ import annotations

import gc
import os
import signal
import sys
import time
from collections import Counter

from .. import __version__
from ..linux.children import adopt_orphans
from ..linux.procfs import Denied, Gone, Proc
from ..text import error_text
from . import journal, program, starters
from .config import CONTAINER_ATTRIBUTES, RUN_ATTRIBUTES, Config, ToolError, read_own_config
from .job_tick import tick_as_user
from .privileges import become, find_owner, is_daemon, libc
from .scheduler import Scheduler, TickOutcome
from .startd import Slot, Startd

_PR_SET_PDEATHSIG = 1
_ENDS = {signal.SIGTERM, signal.SIGQUIT, signal.SIGINT}
_SIGNALS = {*_ENDS, signal.SIGHUP, signal.SIGCHLD}
_RETRY_SECONDS = 5  # for a startd that is starting, as it is when we do
_ROUNDS_UNASKED = 30  # after a refusal, each of which is a complaint in the startd's log
_USAGE = "HTCondor runs this command, without arguments; condor_watchdog is the one for people"


def main() -> int:
    if sys.argv[1:]:
        return _refuse(_USAGE)
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)  # they are waited for, and so interrupt nothing
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    os.umask(0o022)
    adopt_orphans()
    parent_daemon_pid = _parent_daemon_pid()
    if parent_daemon_pid:
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)
        if os.getppid() != parent_daemon_pid:
            return 0
    try:
        config = read_own_config(parent_daemon_pid)
    except ToolError as error:
        return _refuse(f"HTCondor's configuration cannot be read: {error}")
    Sweep(config, parent_daemon_pid).run()
    return 0


class Sweep:
    def __init__(self, config: Config, parent_daemon_pid: int) -> None:
        self._config = config
        self._parent_daemon_pid = parent_daemon_pid
        self._program = program.Program(config.program)
        self._scheduler = Scheduler(self._tick, self._log)
        self._startd = Startd()
        self._rounds = self._asks_from = 0
        self._daemons: set[int] = set()
        self._problem = ""

    def run(self) -> None:
        self._log(f"Started as pid {os.getpid()} and uid {os.getuid()}.")
        self._log_config()
        program.load()
        gc.freeze()  # or a collection in a child would copy every page
        next_round = time.monotonic()
        while True:
            next_tick = self._scheduler.advance()
            if time.monotonic() >= next_round:
                next_round = self._round()
                continue
            received = signal.sigtimedwait(_SIGNALS, max(0, min(next_round, next_tick) - time.monotonic()))
            if received and received.si_signo in _ENDS:
                self._scheduler.end()
                self._log(f"Ended by {signal.Signals(received.si_signo).name}.")
                return
            if received and received.si_signo == signal.SIGHUP:
                self._reconfigure()
                next_round = time.monotonic()

    def _round(self) -> float:
        """Returns when the next is due."""
        config, began, wait = self._config, time.time(), self._config.interval
        if successor := self._program.successor(config.program):
            self._log(f"Handing over to {successor[-1]}, which is new.")
            try:
                os.execv(successor[0], successor)
            except OSError as error:
                self._log(f"That cannot be run: {error_text(error)}")
        problem, started = self._setup_problem(), time.monotonic()
        earlier, self._daemons = self._daemons, self._find_daemons()
        spares_workers = self._rounds % config.long_rounds > 0 and not self._problem
        try:
            # Asking the startd costs as much as a tick, and a new job shows by its starter.
            is_unchanged = os.getuid() == 0 and earlier and earlier == self._daemons
            if not (spares_workers and is_unchanged and self._scheduler.all_are_at_work()):
                self._scheduler.plan(self._running_slots(), started, config.interval, spares_workers)
        except ToolError as error:
            problem, wait = str(error), min(wait, _RETRY_SECONDS)
        if problem != self._problem:
            self._log(f"Problem: {problem}" if problem else "The problem is gone.")
        self._problem = problem
        self._rounds += 1
        outcomes = Counter("NEW" if outcome is None else outcome.name for outcome in self._scheduler.outcomes())
        counts = self._rounds, config.interval, outcomes
        latest = journal.Round(os.getpid(), sys.argv[0], began, *counts, problem, __version__)
        journal.write_round(config.log_folder, latest)
        return max(started + wait, time.monotonic() + wait / 2)  # a slow startd must leave time for signals

    def _running_slots(self) -> list[Slot]:
        """Without root, /proc stands in for a startd that cannot be asked."""
        if os.getuid() == 0 or (self._config.tools and self._rounds >= self._asks_from):
            try:
                return self._startd.running_slots(self._config)
            except ToolError:
                if os.getuid() == 0 or not (self._parent_daemon_pid and os.path.exists(self._config.address_file)):
                    raise
                self._asks_from = self._rounds + _ROUNDS_UNASKED
        return starters.running_slots(Proc(), self._parent_daemon_pid)

    def _find_daemons(self) -> set[int]:
        """Returns the children and grandchildren of our parent but for our own. The starters are among them."""
        proc, parent = Proc(), self._parent_daemon_pid
        daemons = set(proc.children(parent, parent)) - {os.getpid()}
        return daemons.union(*(proc.children(pid, pid) for pid in daemons))

    def _setup_problem(self) -> str:
        if not self._parent_daemon_pid and (parent := Proc().find(os.getppid())) and parent.name == "condor_startd":
            return "a startd that is root runs cron jobs as another user, who cannot watch jobs; use DAEMON_LIST"
        lacking = self._config.lacks(RUN_ATTRIBUTES + CONTAINER_ATTRIBUTES) if self._config.tools else []
        return f"STARTD_JOB_ATTRS lacks {' '.join(lacking)}" if lacking else ""

    def _tick(self, slot: Slot) -> TickOutcome:
        """Ticks one job in the forked child, and returns how that ended."""
        proc = Proc()
        owner = find_owner(proc, slot, self._parent_daemon_pid)
        if owner is None:
            return TickOutcome.NOT_RUNNING
        try:
            become(proc, owner)
        except OSError:
            return TickOutcome.USER_DENIED if owner.uid else TickOutcome.RUNS_AS_ROOT
        return tick_as_user(slot, owner, self._config)

    def _reconfigure(self) -> None:
        try:
            self._config = read_own_config(self._parent_daemon_pid)
        except ToolError as error:
            self._log(f"The configuration stays as it was: {error}")
        else:
            self._log_config()

    def _log_config(self) -> None:
        for line in [f"A round every {self._config.interval:g} s.", *self._config.mistakes]:
            self._log(line)

    def _log(self, message: str) -> None:
        journal.log(self._config.log_folder, message)


def _parent_daemon_pid() -> int:
    """Returns the daemon that has started us; 0 for anything else."""
    parent = os.getppid()
    try:
        return parent if any(is_daemon(Proc(), parent, name) for name in ("condor_master", "condor_startd")) else 0
    except (Gone, Denied):
        return 0


def _refuse(message: str) -> int:
    print(f"condor_watchdog_sweep: {message}", file=sys.stderr)
    return 2
