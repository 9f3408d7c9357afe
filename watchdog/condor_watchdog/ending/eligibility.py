"""Which jobs are ended before their hold, and which get HTCondor's plain hold. `check` and `why` ask this too."""

from __future__ import annotations

import os
import re

from ..condor.ad import Ad
from ..condor.job import MARK, RESULT_PREFIX, Job, shadow_version
from ..condor.quoting import Expression
from ..linux.mounts import is_inside

ENDED = RESULT_PREFIX + "Ended"  # the policy holds a job at its exit by this alone
_VANILLA_UNIVERSE = 5
_FIRST_TO_SEND_FAILURE_FILES = [25, 0]
_CHECKPOINTS = (
    "WantFTOnCheckpoint",
    "WantCheckpointSignal",
    "SuccessCheckpointExitCode",
    "SuccessCheckpointExitSignal",
)
_UNTESTED = ("StageInFinish", "SUBMIT_Iwd", "InteractiveJob", "OutputDirectory")
# These may name our results, since none of them takes a job off its slot.
_HARMLESS = ("chirp", "periodicrelease", "onexitholdreason", "onexitholdsubcode", "requirements", "rank")
_NAMES_A_RESULT = re.compile(rf"(?i){RESULT_PREFIX}(?!Ended\b)")
_HOLD_ANYWAY_SECONDS = 3600


def why_not_ended(ad: Ad) -> str:
    """Returns what keeps a job with the action `hold` or `retry` from being ended, or nothing."""
    remapped = remaps(ad).values()
    if ad.integer("JobUniverse") != _VANILLA_UNIVERSE:
        return "it is not in the vanilla or container universe"
    if ad.string("ShouldTransferFiles").upper() == "NO":
        return "it has no file transfer"
    if any(ad.text(name) not in (None, "false") for name in _CHECKPOINTS):
        return "it takes its own checkpoints, of which the last is safe"
    if not ad.flag(MARK):
        return "its access point had not marked it, as the watchdog's config file does from 1.2 on"
    if not ad.flag("WantRemoteUpdates"):
        return "it has WantRemoteUpdates = false"
    if any(_NAMES_A_RESULT.search(_expression(ad, name)) for name in ad.names()):
        return "its own policy uses the watchdog's results"
    if ad.string("OutputDestination") or any("://" in target for target in remapped):
        return "its output goes to a URL"
    inputs = input_paths(ad)
    if any(overlaps(home_path(ad, target), each) for target in remapped for each in inputs):
        return "its output is remapped onto an input"
    if any(is_inside(home_path(ad, "."), each) for each in inputs):
        return "its whole initial folder is an input"
    if sends_only_logs(ad) and shadow_version(ad) < _FIRST_TO_SEND_FAILURE_FILES:
        return "with success_exit_code or ON_SUCCESS, HTCondor before 25 sends nothing home after a failure"
    if (declared_outputs(ad) == [] or sends_only_logs(ad)) and not Job(ad, {}).outputs:
        return "it has no output to bring home"
    if any(ad.text(name) not in (None, "false") for name in _UNTESTED):
        return "it is spooled or interactive, or has an output_directory"
    return ""


def ended_expression(job: Job, now: float, at_once: bool = False) -> Expression:
    """Returns the value of ENDED: false until this run exits, true then, and undefined in any other run.

    A job whose ending nobody finishes is held after an hour, though never during a transfer.
    """
    late = f"time() > {int(now) + _HOLD_ANYWAY_SECONDS} && TransferringOutput =!= true"
    holds = "true" if at_once else f"NumJobCompletions > {job.completions} || {late}"
    return Expression(f"ifThenElse(JobStatus == 2 && JobCurrentStartDate == {job.start_date}, {holds}, undefined)")


def is_of_run(ended: str, start_date: int) -> bool:
    """Returns whether that text of ENDED was set in the run with this JobCurrentStartDate."""
    return re.search(rf"JobCurrentStartDate == {start_date}\b", ended) is not None


def has_exited(ad: Ad) -> bool:
    """Returns whether the run that was ended got as far as its exit, and so has sent its output home."""
    found = re.search(r"NumJobCompletions > (\d{1,9})", ad.text(ENDED) or "")
    return found is not None and ad.integer("NumJobCompletions") > int(found[1])


def sends_only_logs(ad: Ad) -> bool:
    """Returns whether a failure brings only stdout and stderr home."""
    return ad.text("JobSuccessExitCode") is not None or ad.string("WhenToTransferOutput").upper() == "ON_SUCCESS"


def declared_outputs(ad: Ad) -> list[str] | None:
    """Returns None where HTCondor sends all new and changed files at the top of the sandbox."""
    return None if ad.text("TransferOutput") is None else _names(ad.string("TransferOutput"))


def input_paths(ad: Ad) -> list[str]:
    """Returns the files and folders on the access point that the job was given."""
    names = [
        *_names(ad.string("TransferInput")),
        ad.string("OriginalIn") or ad.string("In"),
        ad.string("OrigCmd") or ad.string("Cmd"),
    ]
    return [home_path(ad, name) for name in names if name and "://" not in name and name != os.devnull]


def home_path(ad: Ad, name: str) -> str:
    return os.path.normpath(os.path.join(ad.string("OrigIwd") or ad.string("Iwd"), name))


def remaps(ad: Ad) -> dict[str, str]:
    """Returns transfer_output_remaps. A backslash there escapes a semicolon or an equals sign."""
    pairs = (
        re.split(r"(?<!\\)=", rule, maxsplit=1) for rule in re.split(r"(?<!\\);", ad.string("TransferOutputRemaps"))
    )
    return {pair[0].strip(): re.sub(r"\\([;=])", r"\1", pair[1].strip()) for pair in pairs if len(pair) == 2}


def overlaps(one: str, other: str) -> bool:
    return is_inside(one, other) or is_inside(other, one)


def _names(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.split(","))))


def _expression(ad: Ad, name: str) -> str:
    text = ad.text(name) or ""
    return "" if text.startswith('"') or name.lower().startswith(_HARMLESS) else text
