"""What a stuck run has left on the access point: its post-mortem, and perhaps its output."""

from __future__ import annotations

import os
import pwd
import stat
from typing import NamedTuple

from ... import limits
from ...diagnosis.post_mortem import file_name, is_of_run
from ...text import error_text
from .jobs import QueuedJob
from .records import number, text


class PostMortem(NamedTuple):
    path: str
    lines: list[str]
    obstacle: str = ""  # why a file that is there is not shown


def read_post_mortem(job: QueuedJob) -> PostMortem:
    """Returns the job's post-mortem, or why it is not shown.

    The job's owner chooses what lies at that path, and the reader may be root.
    """
    path = os.path.join(text(job.record, "Iwd"), file_name(*job.id))
    if not (os.path.isabs(path) and (job.is_stuck or (job.is_latest_run and number(job.results, "Episodes")))):
        return PostMortem(path, [])
    try:
        if obstacle := _objection(os.lstat(path), job.owner):  # merely opening a device can have an effect
            return PostMortem(path, [], obstacle)
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
            if obstacle := _objection(os.fstat(file.fileno()), job.owner):
                return PostMortem(path, [], obstacle)
            content = file.read(limits.POST_MORTEM_BYTES).decode(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return PostMortem(path, [])
    except PermissionError:
        return PostMortem(path, [], f"only {job.owner} can read it" if job.record.get("WatchdogPostMortem") else "")
    except OSError as error:
        return PostMortem(path, [], error_text(error))
    if not is_of_run(content, *job.id, int(number(job.record, "JobCurrentStartDate"))):
        return PostMortem(path, [], "it is not from this run")
    return PostMortem(path, content.rstrip("\n").split("\n")[1:])


def _objection(status: os.stat_result, owner: str) -> str:
    if not stat.S_ISREG(status.st_mode):
        return "it is no regular file"
    try:
        return "" if status.st_uid == pwd.getpwnam(owner).pw_uid else f"it does not belong to {owner}"
    except KeyError:
        return f"{owner} has no account here"


def output_in_words(job: QueuedJob) -> str:
    """Returns what became of the job's output. HTCondor sends nothing home from a run that a policy ends."""
    transfer = job.text("ShouldTransferFiles").upper()
    if job.status not in ("held", "removed") or transfer not in ("YES", "IF_NEEDED"):
        return ""
    if job.text("WhenToTransferOutput").upper() == "ON_EXIT_OR_EVICT" and job.status == "held":
        return f"Its output is in the spool: `condor_evicted_files get {job.name}` fetches it."
    is_streamed = job.record.get("StreamOut") is True
    if transfer == "IF_NEEDED" and not is_streamed and _has_output(job):
        return ""  # it ran on a shared file system
    lost = "the files that it wrote" if is_streamed else "its output"
    loss = f"the {'hold' if job.status == 'held' else 'removal'} has lost {lost}, since HTCondor sends none home then"
    loss = f"If it ran with file transfer, {loss}" if transfer == "IF_NEEDED" else loss[0].upper() + loss[1:]
    return (
        f"{loss}. To keep all of it, set when_to_transfer_output = ON_EXIT_OR_EVICT, "
        "and fetch it from the held job with condor_evicted_files."
    )


def _has_output(job: QueuedJob) -> bool:
    try:
        return os.path.getsize(os.path.join(text(job.record, "Iwd"), text(job.record, "Out") or os.devnull)) > 0
    except OSError:
        return False
