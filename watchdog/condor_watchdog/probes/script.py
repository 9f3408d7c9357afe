"""The user's own script, which WatchdogProbe names: when it is due, how it is run, and what it last said.

It runs under a lock of its own and leaves its report in a file, so that a slow script holds up no other tick.
"""

from __future__ import annotations

import os
import select
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Optional

from .. import limits
from ..condor.ad import is_name, literal
from ..condor.job import Job
from ..condor.quoting import old_syntax
from ..linux.children import adopt_orphans, descendants, lift_memory_limit, signal_all
from ..linux.pipes import pipe_with
from ..linux.procfs import Proc
from ..masking import mask_secrets, mask_value
from ..settings.common import SCRIPT, SCRIPT_INTERVAL
from ..settings.spec import Options
from ..storage.codec import restore, to_json
from ..storage.folder import StateFolder
from ..text import decode, error_text, shorten, shorten_path

if TYPE_CHECKING:
    import subprocess
from .helper import keep_alive, run_helper
from .liveness import is_contained, is_known_container

_NAME = "probe.json"
_FORMAT = 1
_LONGEST_NAME = 64


@dataclass(eq=False, repr=False)
class ScriptReport:
    """What the script last said. Values are ClassAd text, and `undefined` for those that it has ceased to give."""

    format: int = _FORMAT
    run: str = ""
    started: Optional[float] = None  # on the monotonic clock
    values: dict[str, str] = field(default_factory=dict)
    problem: str = ""


def _refusal(job: Job, options: Options) -> str:
    if job.route == "run":
        return ""  # inside the job, it can do nothing that the job cannot
    if not options.site.allow_probe:
        return "this site does not allow it (AllowProbe)"
    return "the hook runs none for a container job" if is_known_container(Proc(), job) else ""


def read_script_report(job: Job, options: Options, folder: StateFolder) -> ScriptReport:
    if why := _refusal(job, options):
        return ScriptReport(problem=f"{SCRIPT.name} is not run: {why}")
    report = folder.load(_NAME, ScriptReport) or ScriptReport()
    try:
        for name, text in report.values.items():
            literal(text if is_name(name) else "")
    except ValueError:
        return ScriptReport()
    sound = report.format == _FORMAT and report.run == job.run and len(report.values) <= limits.PROBE_NAMES
    return report if sound else ScriptReport()


def run_script_if_due(job: Job, options: Options, folder: StateFolder) -> None:
    if _refusal(job, options) or job.suspended or job.exited or job.node:
        return
    report = read_script_report(job, options, folder)
    now = time.monotonic()
    if report.started is not None and 0 <= now - report.started < options[SCRIPT_INTERVAL]:
        return
    lock = folder.lock("probe-turn.lock")
    if lock is None:
        return
    try:
        report.run, report.started = job.run, now
        folder.write(_NAME, to_json(report))
        values, report.problem = run_script(job, options[SCRIPT], folder)
        report.values = _merge(report.values, values)
        if not report.problem and len({name.lower() for name in values} - set(map(str.lower, report.values))):
            report.problem = f"WatchdogProbe has used more than {limits.PROBE_NAMES} names in this run"
        folder.write(_NAME, to_json(report))
    finally:
        os.close(lock)


def _merge(earlier: dict[str, str], latest: dict[str, str]) -> dict[str, str]:
    """Returns the latest values. A name keeps its first spelling, since ClassAds ignore letter case."""
    spellings = {name.lower(): name for name in [*latest, *earlier]}
    merged = dict.fromkeys(earlier, "undefined")
    merged.update({spellings[name.lower()]: text for name, text in latest.items()})
    return dict(list(merged.items())[: limits.PROBE_NAMES])


@dataclass(eq=False, repr=False)
class ScriptResult:
    values: dict[str, str] = field(default_factory=dict)
    failure: str = ""


def run_script(job: Job, name: str, folder: StateFolder) -> tuple[dict[str, str], str]:
    """Runs the script, and returns its values as ClassAd text, and the problem if any."""
    outcome = _in_helper(folder, "probe", lambda: _supervise(job, name, folder), limits.PROBE_SECONDS + 3)
    return outcome.values, outcome.failure and f"WatchdogProbe {shorten_path(name)}: {outcome.failure}"


def _in_helper(folder: StateFolder, name: str, work: Callable[[], ScriptResult], seconds: float) -> ScriptResult:
    answers = run_helper(folder, name, lambda: [work()], seconds)
    return restore(ScriptResult, answers.values[0]) if answers.values else ScriptResult(failure=answers.failure)


def _supervise(job: Job, name: str, folder: StateFolder) -> ScriptResult:
    """Runs the script under a second helper, so that this one is left to clean up if the script kills its parent."""
    if is_contained(Proc(), job):
        return ScriptResult(failure="it is not run for a container job")
    adopt_orphans()  # what it leaves behind must not pass for the job
    try:
        return _in_helper(folder, "probe-parent", lambda: _run(job, name), limits.PROBE_SECONDS + 1)
    finally:
        _end_descendants()


def parse_output(output: bytes) -> ScriptResult:
    outcome = ScriptResult()
    for line in decode(output.replace(b"\0", b"")).split("\n"):
        name, _, text = (part.strip() for part in line.partition("="))
        if not line.strip() or name.startswith("#"):
            continue
        try:
            value = literal(text if is_name(name) and len(name) <= _LONGEST_NAME else "")
        except ValueError:
            shown = shorten(mask_secrets(line.strip()), 60)
            outcome.failure = outcome.failure or f"a line is no Name = literal: {shown}"
            continue
        name = next((known for known in outcome.values if known.lower() == name.lower()), name)
        if name in outcome.values or len(outcome.values) < limits.PROBE_VALUES:
            outcome.values[name] = old_syntax(mask_value(value, f"{name}=") if isinstance(value, str) else value)
        else:
            outcome.failure = outcome.failure or f"it gave more than {limits.PROBE_VALUES} values"
    return outcome


def _run(job: Job, name: str) -> ScriptResult:
    import subprocess  # it takes 3 ms to import, and few jobs have a script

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
            return ScriptResult(failure=f"it cannot be run: {error_text(error)}")
    return _collect(script)


def _collect(script: subprocess.Popen[bytes]) -> ScriptResult:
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
            return ScriptResult(failure=failure) if status else parse_output(output)
        if time.monotonic() > deadline:
            return ScriptResult(failure=f"it timed out after {limits.PROBE_SECONDS} s")
    return ScriptResult(failure=f"it printed more than {limits.PROBE_OUTPUT_BYTES} bytes")


def _end_descendants() -> None:
    for _ in range(10):  # one may fork while another is ended
        if not (left := descendants(os.getpid())):
            return
        signal_all(left, signal.SIGKILL)
        time.sleep(0.02)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
