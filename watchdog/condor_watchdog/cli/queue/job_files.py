"""What a stuck run has left on the access point: its post-mortem, and perhaps its output."""

from __future__ import annotations

import os
import pwd
import stat
from typing import NamedTuple

from ... import limits
from ...condor.ad import Ad
from ...condor.quoting import quote
from ...diagnosis.post_mortem import LAST_LINE, file_name, first_line
from ...ending.eligibility import has_exited, remaps, sends_only_logs, why_not_ended
from ...ending.outputs import UNFINISHED
from ...text import error_text
from .jobs import QueuedJob
from .records import STARTDS_HOLD, number, text

_TAIL_BYTES = limits.POST_MORTEM_BYTES + limits.MIB  # a job may go on writing as it ends


class PostMortem(NamedTuple):
    path: str
    lines: list[str]
    obstacle: str = ""  # why a file that is there is not shown


def read_post_mortem(job: QueuedJob) -> PostMortem:
    """Returns the job's post-mortem, from its own file or else from the end of its stderr; or why it is not shown."""
    folder, stderr = text(job.record, "Iwd"), text(job.record, "Err")
    own_file = _read(job, os.path.join(folder, file_name(*job.id)))
    if own_file.lines or stderr in ("", os.devnull):
        return own_file
    ad = Ad()
    ad.set("TransferOutputRemaps", quote(text(job.record, "TransferOutputRemaps")))
    appended = _read(job, os.path.join(folder, remaps(ad).get(stderr, stderr)))
    return appended if appended.lines else own_file


def _read(job: QueuedJob, path: str) -> PostMortem:
    """The job's owner chooses what lies at that path, and the reader may be root."""
    if not (os.path.isabs(path) and (job.is_stuck or (job.is_latest_run and number(job.results, "Episodes")))):
        return PostMortem(path, [])
    try:
        if obstacle := _objection(os.lstat(path), job.owner):  # merely opening a device can have an effect
            return PostMortem(path, [], obstacle)
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
            if obstacle := _objection(status := os.fstat(file.fileno()), job.owner):
                return PostMortem(path, [], obstacle)
            file.seek(max(0, status.st_size - _TAIL_BYTES))
            content = file.read(_TAIL_BYTES).decode(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return PostMortem(path, [])
    except PermissionError:
        return PostMortem(path, [], f"only {job.owner} can read it" if job.record.get("WatchdogPostMortem") else "")
    except OSError as error:
        return PostMortem(path, [], error_text(error))
    head = first_line(*job.id, int(number(job.record, "JobCurrentStartDate")))
    _, found, rest = ("\n" + content).rpartition(f"\n{head}\n")
    if not found:
        return PostMortem(path, [], "it is not from this run")
    return PostMortem(path, rest.partition(f"\n{LAST_LINE}\n")[0].rstrip("\n").split("\n"))


def _objection(status: os.stat_result, owner: str) -> str:
    if not stat.S_ISREG(status.st_mode):
        return "it is no regular file"
    try:
        return "" if status.st_uid == pwd.getpwnam(owner).pw_uid else f"it does not belong to {owner}"
    except KeyError:
        return f"{owner} has no account here"


def output_in_words(job: QueuedJob, ad: Ad) -> str:
    """Returns what has become of the job's output, or what would. `ad` is empty for a job that has left the queue."""
    transfer, why = job.text("ShouldTransferFiles").upper(), why_not_ended(ad) if ad.names() else ""
    if transfer not in ("YES", "IF_NEEDED") or job.status not in ("held", "removed", "running"):
        return ""
    if job.status == "running":
        if job.is_ended:
            return "It is being ended, and will be held once its output has come home."
        plain = f"If it has file transfer, a hold will bring no output home, since {why}."
        return (plain if why else "Before the hold it is ended, so its output comes home.") if job.will_be_held else ""
    if job.is_ended and (not ad.names() or has_exited(ad)):
        if sends_only_logs(ad):
            return "Its stdout and stderr have come home. With success_exit_code or ON_SUCCESS, no other file does."
        return (
            "Its stdout, stderr and output files have come home, unfinished, as after a crash. "
            f"No input was overwritten: one that it had changed is NAME{UNFINISHED}, unless it is a declared output."
        )
    if ad.flag("WantFTOnCheckpoint"):
        return "Its last checkpoint is safe, and a release resumes from it. What it has written since is lost."
    if job.text("WhenToTransferOutput").upper() == "ON_EXIT_OR_EVICT" and job.status == "held":
        return f"Its output may be in the spool, unfinished: `condor_evicted_files get {job.name}` fetches it."
    is_streamed = job.record.get("StreamOut") is True
    if transfer == "IF_NEEDED" and not is_streamed and _has_output(job):
        return ""  # it ran on a shared file system
    lost = "the files that it wrote" if is_streamed else "its output"
    loss = f"the {'hold' if job.status == 'held' else 'removal'} has lost {lost}"
    loss = f"If it ran with file transfer, {loss}" if transfer == "IF_NEEDED" else loss[0].upper() + loss[1:]
    if job.is_ended:
        return f"{loss}, since the job did not exit even at SIGKILL."
    if job.record.get("HoldReasonCode") == STARTDS_HOLD:
        return f"{loss}, since the execute point has held it by itself."
    if not job.will_be_held:
        return f"{loss}. With WatchdogAction = hold in place of a policy of your own, the output comes home first."
    return f"{loss}, since {why or 'the execute point could not end the job first'}."


def _has_output(job: QueuedJob) -> bool:
    try:
        return os.path.getsize(os.path.join(text(job.record, "Iwd"), text(job.record, "Out") or os.devnull)) > 0
    except OSError:
        return False
