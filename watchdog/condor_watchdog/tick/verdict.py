"""From a rule that fires to a verdict. One that will take the job off its slot waits for the copy of its work."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial

from .. import limits
from ..condor.chirp import Chirp, ChirpError
from ..condor.policy import fate_in, present_fate
from ..copying.sender import Progress, Sender
from ..diagnosis import post_mortem
from ..diagnosis.verdict import Verdict
from ..probes.helper import run_helper
from ..settings.common import POST_MORTEM
from ..storage.codec import restore
from . import deadline
from .attributes import RunRecord
from .probe_runner import ProbeRunner
from .state import Copy, State

_HELPER_SECONDS = limits.COPY_SECONDS + 2 * limits.FILE_CALL_SECONDS


def reach_verdict(
    rule: str, runner: ProbeRunner, state: State, chirp: Chirp | None, make: Callable[[bool], Verdict]
) -> Verdict | None:
    """Returns the verdict, or None while it waits. `make` is told whether the job is about to leave its slot."""
    job, execution, copy = runner.context.job, state.execution, state.execution.copy
    if job.is_killed_when_stuck:
        return make(True)
    if execution.verdict:  # another rule has taken over
        return make(False)
    has_grant = chirp and job.has_io_proxy and runner.context.options.values.get(POST_MORTEM) is not False
    if has_grant and not runner.seen.present and (copy or fate_in(job.ad)):
        return None  # HTCondor is sending its output home
    if copy and copy.is_over:
        verdict, copy.verdict = copy.verdict, None
        return verdict if verdict and verdict.rule == rule else make(False)
    try:
        is_leaving = bool(present_fate(job, chirp))
    except ChirpError:  # no policy can act meanwhile, so this time is not counted
        return None if has_grant and fate_in(job.ad) else make(False)
    if copy is None:
        if not (has_grant and is_leaving):
            return make(is_leaving)
        copy = execution.copy = Copy(time.monotonic(), execution.firing or [rule], make(True))
        runner.save()
    else:
        copy.waited += runner.seen.interval.counted
    _send(runner, copy, state.measurements.record)
    return None


def _send(runner: ProbeRunner, copy: Copy, record: RunRecord) -> None:
    context, is_last = runner.context, copy.waited + limits.COPY_SECONDS >= limits.COPY_WAIT_SECONDS
    progress = Progress(0, is_over=True, failure=post_mortem.HOME_IS_BLOCKED)
    if not record.is_home_blocked:
        deadline.renew(_HELPER_SECONDS)
        sender = partial(Sender, context, copy.began, post_mortem.saved(context.folder))
        answers = run_helper(context.folder, "copy", lambda: [sender().send(is_last)], _HELPER_SECONDS, _HELPER_SECONDS)
        deadline.renew()
        progress = restore(Progress, answers.values[0]) if answers.values else Progress(0, failure=answers.failure)
    record.saved_in = progress.folder or record.saved_in
    record.is_home_blocked |= progress.is_unanswered
    copy.is_over = progress.is_over or is_last
    if copy.is_over and (progress.failure or not progress.is_over):
        what = f"The copy in {progress.folder}/ is incomplete" if progress.folder else "The job's work was not copied"
        copy.problem = f"{what}: {progress.failure or 'its time ran out'}"
