"""An ending from top to bottom. Once the access point has acknowledged it, there is no way back."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Iterator
from contextlib import closing, suppress

from .. import limits
from ..condor.chirp import Chirp, ChirpError
from ..condor.job import MARK, Job
from ..linux.children import is_alive
from ..linux.files import READING, birth_time
from ..linux.procfs import Stat
from ..probes.helper import NoAnswer, ask_helper, keep_alive, run_helper
from ..probes.liveness import LivenessProbe
from ..probes.logs.probe import START_TOLERANCE
from ..tick import deadline
from ..tick.action import HOLDING, present_action
from ..tick.attributes import Results
from ..tick.probe_runner import ProbeRunner
from ..tick.publish import send_now
from ..tick.state import State
from . import signals
from .eligibility import ENDED, ended_expression, is_of_run, why_not_ended
from .outputs import Outputs, Sandbox
from .stderr import append_post_mortem

_STEP_SECONDS = 0.005


def begin(runner: ProbeRunner, state: State, results: Results) -> bool:
    """Has the access point hold the job at its exit, if the job may be ended. Returns whether that was acknowledged."""
    job, first = runner.context.job, _first(runner)
    if first is None or job.suspended or job.route == "run" or not job.transfers_files or why_not_ended(job.ad):
        return False
    with suppress(ChirpError, NoAnswer), closing(_connect(job)) as chirp:
        # The job can rewrite its own copy of its ad, and its owner can edit the real one.
        is_guarded = chirp.get(MARK) == "true" and ENDED in (chirp.get("OnExitRemove") or "")
        if not is_guarded or present_action(job, chirp) not in HOLDING:
            return False
        ask_helper(runner.context.folder, "outputs", Outputs, lambda: _sandbox(runner, first).survey())
        state.execution.is_ending = True
        runner.save()
        if send_now(chirp, results, ("Rule", "Code", "Reason"), state.delivered):
            return present_action(job, chirp) in HOLDING and _set_ended(chirp, job, at_once=False)
    return False


def was_begun(job: Job) -> bool | None:
    """Returns whether an earlier tick has had this run's ending acknowledged; None if the shadow does not answer."""
    with suppress(ChirpError), closing(_connect(job)) as chirp:
        if (ended := chirp.get(ENDED)) is not None:
            return is_of_run(ended, job.start_date)
    return None


def finish(runner: ProbeRunner, state: State) -> None:
    """Takes the steps that are left. A tick may be killed at any of them, and the next takes them again."""
    context, first = runner.context, _first(runner)
    if first is None:
        return
    deadline.renew(2 * limits.KILL_SECONDS)
    outputs = Outputs()
    with suppress(NoAnswer):
        outputs = ask_helper(context.folder, "outputs", Outputs, lambda: _sandbox(runner, first).prepare())
    if not state.execution.has_post_mortem:
        append_post_mortem(context, outputs)
        state.execution.has_post_mortem = True
        with suppress(OSError):
            runner.save()
    topmost = signals.topmost(signals.payload(context.proc, first))
    signals.send(topmost, signals.kill_signal(context.job.ad))
    signals.send([each for each in topmost if each.state == "T"], signal.SIGCONT)
    _guard_until_exit(runner, first)
    signals.send(signals.payload(context.proc, first), signal.SIGKILL)
    # A dead mount can keep a process through SIGKILL, and then only a plain hold is left.
    if not _has_exited(first, limits.KILL_SECONDS) and any(map(is_alive, topmost)):
        with suppress(ChirpError), closing(_connect(context.job)) as chirp:
            _set_ended(chirp, context.job, at_once=True)


def _set_ended(chirp: Chirp, job: Job, at_once: bool) -> bool:
    value = ended_expression(job, time.time(), at_once)
    if not chirp.set_now(ENDED, value):
        return False
    with suppress(ChirpError):
        chirp.set_delayed(ENDED, value)  # only this reaches the startd, whose own hold must not cut the transfer short
    return True


def _guard_until_exit(runner: ProbeRunner, first: Stat) -> None:
    """Keeps the sandbox ready for the time that the job has to end by itself, since it may write meanwhile."""
    end = time.monotonic() + limits.KILL_SECONDS

    def guard() -> Iterator[None]:
        sandbox, is_last = _sandbox(runner, first), False
        while not is_last:
            is_last = _has_exited(first, _STEP_SECONDS) or time.monotonic() > end
            sandbox.prepare()
        yield None

    run_helper(runner.context.folder, "outputs", guard, limits.KILL_SECONDS + limits.HELPER_SECONDS)
    _has_exited(first, end - time.monotonic())


def _has_exited(first: Stat, seconds: float) -> bool:
    end = time.monotonic() + seconds
    while is_alive(first) and time.monotonic() < end:
        keep_alive()
        time.sleep(_STEP_SECONDS / 5)
    return not is_alive(first)


def _first(runner: ProbeRunner) -> Stat | None:
    liveness = runner.seen.find(LivenessProbe)
    return liveness.first if liveness and not liveness.out_of_sight else None


def _connect(job: Job) -> Chirp:
    return Chirp(job.chirp_config, job.nests_updates, job.starter)


def _sandbox(runner: ProbeRunner, first: Stat) -> Sandbox:
    job, now = runner.context.job, time.time()
    starter = runner.context.proc.find(job.starter.pid if job.starter and job.starter.pid else first.parent)
    began = now - first.age() - START_TOLERANCE
    for path in job.outputs[:1]:  # the starter creates stdout after the last input has come, and before the job starts
        with suppress(OSError), open(os.open(path, READING | os.O_NOFOLLOW), "rb") as file:
            began = max(began, min(birth_time(file.fileno()) or 0, began + 2 * START_TOLERANCE))
    return Sandbox(job, now - starter.age() - 1 if starter else 0, began)
