"""Runs the user's own script, and makes what it can of the output."""

from __future__ import annotations

import os
import select
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from ... import limits
from ...condor.ad import is_name, literal
from ...condor.job import Job
from ...condor.quoting import old_syntax
from ...decoding import decode
from ...linux.family import adopt_orphans, descendants, signal_all
from ...linux.memory_limit import lift_memory_limit
from ...linux.pipes import pipe_with
from ...linux.proc import Proc
from ...masking import mask_secrets, mask_value
from ...storage.codec import restore
from ...storage.folder import StateFolder
from ...text import cause, shorten, shorten_path
from ..container import is_contained
from ..helper import keep_alive, run_helper

_LONGEST_NAME = 64


@dataclass
class Outcome:
    values: dict[str, str] = field(default_factory=dict)
    failure: str = ""


def run_script(job: Job, name: str, folder: StateFolder) -> tuple[dict[str, str], str]:
    """Its values as ClassAd text, and the problem if any."""
    outcome = _in_helper(folder, "probe", lambda: _supervise(job, name, folder), limits.PROBE_SECONDS + 3)
    return outcome.values, outcome.failure and f"WatchdogProbe {shorten_path(name)}: {outcome.failure}"


def _in_helper(folder: StateFolder, name: str, work: Callable[[], Outcome], seconds: float) -> Outcome:
    answers = run_helper(folder, name, lambda: [work()], seconds)
    return restore(Outcome, answers.values[0]) if answers.values else Outcome(failure=answers.failure)


def _supervise(job: Job, name: str, folder: StateFolder) -> Outcome:
    """The script's parent is a second helper, so that this one is left to clean up if the script kills its parent."""
    if is_contained(Proc(), job):
        return Outcome(failure="it is not run for a container job")
    adopt_orphans()  # what it leaves behind must not pass for the job
    try:
        return _in_helper(folder, "probe-parent", lambda: _run(job, name), limits.PROBE_SECONDS + 1)
    finally:
        _end_descendants()


def parse_output(output: bytes) -> Outcome:
    outcome = Outcome()
    for line in decode(output.replace(b"\0", b"")).split("\n"):
        name, _, text = (part.strip() for part in line.partition("="))
        if not line.strip() or name.startswith("#"):
            continue
        try:
            value = literal(text if is_name(name) and len(name) <= _LONGEST_NAME else "")
        except ValueError:
            outcome.failure = (
                outcome.failure or f"a line is no Name = literal: {shorten(mask_secrets(line.strip()), 60)}"
            )
            continue
        name = next((known for known in outcome.values if known.lower() == name.lower()), name)
        if name in outcome.values or len(outcome.values) < limits.PROBE_VALUES:
            outcome.values[name] = old_syntax(mask_value(value, f"{name}=") if isinstance(value, str) else value)
        else:
            outcome.failure = outcome.failure or f"it gave more than {limits.PROBE_VALUES} values"
    return outcome


def _run(job: Job, name: str) -> Outcome:
    lift_memory_limit()
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    with open(pipe_with(job.ad.to_text()), "rb") as stdin:
        try:
            script = subprocess.Popen(
                [os.path.join(job.iwd, name)],
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd=job.iwd,
                # Ours is the daemon's, with its session keys.
                env={"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8", "_CONDOR_SCRATCH_DIR": job.scratch},
                start_new_session=True,
            )
        except OSError as error:
            return Outcome(failure=f"it cannot be run: {cause(error)}")
    return _collect(script)


def _collect(script: subprocess.Popen[bytes]) -> Outcome:
    assert script.stdout
    output, open_pipes = b"", [script.stdout.fileno()]
    deadline = time.monotonic() + limits.PROBE_SECONDS
    while len(output) <= limits.PROBE_OUTPUT_BYTES:
        keep_alive()
        status = script.poll()
        if select.select(open_pipes, [], [], 0.05 if status is None else 0)[0]:
            data = os.read(open_pipes[0], 1 << 16)
            output += data
            open_pipes = open_pipes if data else []
        elif status is not None:
            failure = f"it exited with status {status}" if status > 0 else f"it died of signal {-status}"
            return Outcome(failure=failure) if status else parse_output(output)
        if time.monotonic() > deadline:
            return Outcome(failure=f"it timed out after {limits.PROBE_SECONDS} s")
    return Outcome(failure=f"it printed more than {limits.PROBE_OUTPUT_BYTES} bytes")


def _end_descendants() -> None:
    for _ in range(10):  # one may fork while another is ended
        if not (left := descendants(os.getpid())):
            return
        signal_all(left, signal.SIGKILL)
        time.sleep(0.02)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
