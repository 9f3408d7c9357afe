"""The child of `run` that ticks. It is a process of its own, so that no tick delays a signal to the command."""

from __future__ import annotations

import os
import shutil
import signal
import time
from contextlib import closing, suppress

from ...diagnosis import evidence, post_mortem
from ...linux.children import descendants, is_alive, limit_memory, signal_all
from ...linux.procfs import Proc
from ...probes.processes.probe import ProcessProbe, ProcessState
from ...rules import TIMEOUT_RULES
from ...settings.common import POST_MORTEM, WATCHDOG
from ...storage.folder import StateFolder
from ...text import duration, error_text
from ...tick.probe_runner import ProbeRunner
from ...tick.recording import record
from ...tick.state import load_state
from ...tick.tick import TickLock, tick
from ..terminal import complain
from .plan import Plan
from .relay import PASSED_ON

END_SIGNAL = signal.SIGRTMAX - 1  # one that nobody sends to a process group
STUCK_STATUS = 124
_FIRST_TICK_SECONDS = 1.0
_TERM_SECONDS = 5


class Watcher:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._parent = os.getpid()
        self._told: dict[str, object] = {}
        # Inside a job this is the hook's folder and lock. The hook leaves a locked job alone, so the two never fight.
        self._lock = TickLock(is_kept=True)

    def watch(self) -> int:
        plan = self._plan
        _outlast_the_commands_signals()
        limit_memory()
        pause = min(plan.job.interval, _FIRST_TICK_SECONDS)
        while plan.options[WATCHDOG]:
            plan.job.suspended = _sleep_was_disturbed(pause)
            pause = plan.job.interval
            if os.getppid() != self._parent:
                shutil.rmtree(plan.workspace, ignore_errors=True)
                break
            results = self._tick()
            if not self._command_is_alive():
                break  # it ended during the tick, whose results then tell of nothing but that
            if not plan.in_job:  # there our stderr is the job's output, and a report would pass for life
                self._report(results)
            if plan.flags.kill and results.get("Stuck"):
                signal.signal(END_SIGNAL, signal.SIG_IGN)
                self._report(results)
                self._end_command()
                return STUCK_STATUS
        return 0

    def finish(self, keep_verdict: bool) -> None:
        """The job may go on after the command, so a verdict on the command must not stand."""
        plan = self._plan
        if plan.in_job and plan.options[WATCHDOG] and not keep_verdict:
            plan.job.exited, plan.job.suspended = True, False
            self._tick()

    def tell_longest_quiet(self, ended_by_itself: bool) -> None:
        """Tells a person who is looking for a timeout. A spell that the command did not end is no measure of one."""
        plan = self._plan
        if plan.in_job or not os.isatty(2):
            return
        with suppress(OSError), closing(StateFolder(plan.job.home)) as folder:
            state = load_state(folder, plan.job.run)[0]
            clocks = state.execution.quiet_seconds(plan.options)
            if spells := [clocks[name] for name in TIMEOUT_RULES if name in clocks]:
                seconds = state.measurements.record.longest_quiet
                length = duration(round(seconds, 0 if seconds >= 10 else 1))
                is_cut_short = not ended_by_itself and 0 < seconds <= max(spells)
                moral = "The command had not gone on" if is_cut_short else "A timeout should be well above that"
                complain(f"the longest quiet spell was {length}, as seen every {duration(plan.job.interval)}. {moral}")

    def _command_is_alive(self) -> bool:
        command = Proc().find(self._plan.job.pid)
        return command is not None and not command.has_ended()

    def _tick(self) -> dict[str, object]:
        job = self._plan.job
        job.ad.set("JobPid", str(job.pid))
        return tick(job, self._plan.options, lock=self._lock, observer=self._observe)

    def _observe(self, runner: ProbeRunner) -> None:
        plan = self._plan
        if plan.flags.verbose and not plan.in_job:
            complain(runner.state.execution.journal.lines[-1])
        if plan.flags.record:
            try:
                with open(plan.flags.record, "ab") as file:
                    file.write(record(runner))
            except OSError as error:
                complain(f"the recording in {plan.flags.record} ends here: {error_text(error)}")
                plan.flags.record = None

    def _report(self, results: dict[str, object]) -> None:
        news = {name: value for name, value in results.items() if self._told.get(name) != value}
        if news.get("Problem"):
            complain(f"problem: {news['Problem']}")
        if news.get("Reason"):
            complain(f"stuck ({results['Rule']}, {results['Code']}): {results['Reason']}")
            for line in evidence.as_lines(str(results["Evidence"])):
                complain(f"  {line}")
            if self._plan.options[POST_MORTEM] and not self._plan.in_job:  # a job's goes home by chirp
                self._print_post_mortem()
        elif "State" in news and (self._told or news["State"] != "ok"):
            complain(str(news["State"]))
        for name in (name for name in news if name.startswith("Probe")):
            complain(f"{name} = {news[name]}")
        self._told.update(results)

    def _print_post_mortem(self) -> None:
        with suppress(OSError), closing(StateFolder(self._plan.job.home)) as folder:
            for line in post_mortem.saved(folder).splitlines()[1:]:  # the first only names the job
                complain(line)

    def _end_command(self) -> None:
        """Ends the command, all of its descendants, and the orphans that the last tick knew."""
        job = self._plan.job
        try:
            memories = load_state(StateFolder(job.home), job.run)[0].execution.probes
            sample = memories.get(ProcessProbe.name, ProcessState()).sample
        except OSError as error:
            complain(f"the command's orphans cannot be found: {error_text(error)}")
            sample = None
        found = map(Proc().find, [job.pid, *(each.pid for each in (sample.processes if sample else []))])
        started = {each.pid: each.started for each in sample.processes} if sample else {}
        family = [each for each in found if each and started.get(each.pid, each.started) == each.started]
        processes = {each.pid: each for each in family + descendants(job.pid)}.values()
        signal_all(processes, signal.SIGTERM)
        signal_all(processes, signal.SIGCONT)
        deadline = time.monotonic() + _TERM_SECONDS
        while any(map(is_alive, processes)) and time.monotonic() < deadline:
            time.sleep(0.05)
        signal_all(processes, signal.SIGKILL)


def _outlast_the_commands_signals() -> None:
    """Sets handlers that do nothing: what is blocked or ignored would stay so in the user's probe."""
    faults = {signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL}
    blocked = {*faults, signal.SIGCONT, signal.SIGTTOU}
    for number in PASSED_ON - blocked:
        signal.signal(number, lambda *_: None)
    signal.signal(END_SIGNAL, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _sleep_was_disturbed(seconds: float) -> bool:
    """Sleeps, and returns whether we were suspended with the job. A SIGCONT tells that, or a freezer's delay."""
    began = time.monotonic()
    continued = signal.sigtimedwait([signal.SIGCONT], seconds) or signal.sigtimedwait([signal.SIGCONT], 0)
    return bool(continued) or time.monotonic() - began > 2 * seconds + 1
