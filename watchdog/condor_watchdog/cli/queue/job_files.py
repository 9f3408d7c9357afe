"""What a stuck run has left on the access point: its post-mortem, and the copy of its work."""

from __future__ import annotations

import os
import pwd
import re
from typing import NamedTuple

from ... import limits
from ...copying.contents import CONTENTS, LEFT_OUT, POST_MORTEM, folder_name
from ...diagnosis.post_mortem import file_name, first_line
from ...linux.files import read_plain_file
from ...text import error_text
from .jobs import QueuedJob
from .records import STARTD_HOLD, number, text


class JobFile(NamedTuple):
    path: str
    lines: list[str]
    obstacle: str = ""  # why a file that is there is not shown


def read_post_mortem(job: QueuedJob) -> JobFile:
    """Returns the job's post-mortem, from its own file or else from its copy; or why it is not shown."""
    own_file = _of_this_run(job, os.path.join(text(job.record, "Iwd"), file_name(*job.id)))
    folder = _copys_folder(job)
    return own_file if own_file.lines or not folder else _of_this_run(job, os.path.join(folder, POST_MORTEM))


def _of_this_run(job: QueuedJob, path: str) -> JobFile:
    if not (job.is_stuck or (job.is_latest_run and number(job.results, "Episodes"))):
        return JobFile(path, [])
    found = _read(path, job.owner)
    if found.lines and found.lines[0] != first_line(*job.id, int(number(job.record, "JobCurrentStartDate"))):
        return JobFile(path, [], "it is not from this run")
    return found._replace(lines=found.lines[1:])


def _copys_folder(job: QueuedJob) -> str:
    name = str(job.results["SavedIn"])  # a job can publish anything
    is_ours = job.is_latest_run and re.fullmatch(re.escape(folder_name(*job.id)) + r"(-\d+)?", name)
    return os.path.join(text(job.record, "Iwd"), name) if is_ours else ""


def _read(path: str, owner: str) -> JobFile:
    """The job's owner chooses what lies at that path, and the reader may be root."""
    try:
        data, status = read_plain_file(path if os.path.isabs(path) else "", 2 * limits.MIB)
        if status.st_uid != pwd.getpwnam(owner).pw_uid:
            return JobFile(path, [], f"it does not belong to {owner}")
    except (FileNotFoundError, NotADirectoryError):
        return JobFile(path, [])
    except PermissionError:
        return JobFile(path, [], f"only {owner} can read it")
    except (OSError, KeyError) as error:
        return JobFile(path, [], error_text(error) if isinstance(error, OSError) else f"{owner} has no account here")
    return JobFile(path, data.decode(errors="replace").rstrip("\n").split("\n"))


def work_in_words(job: QueuedJob) -> list[str]:
    """Returns what has become of the job's work, or what would."""
    folder, why = _copys_folder(job), _why_no_copy(job)
    said = [_copy_in_words(folder, job.owner)] if folder else []
    if job.status == "running" and not job.is_stuck and (job.fate or not why):
        target = os.path.join(text(job.record, "Iwd"), folder_name(*job.id))
        copied = f"Before a verdict takes it off its slot, its logs and files are copied to {target}/."
        return said or [f"No copy of its work would come home, since {why}." if why else copied]
    if job.status not in ("held", "removed") or job.text("ShouldTransferFiles").upper() not in ("YES", "IF_NEEDED"):
        return said
    if job.record.get("WantFTOnCheckpoint"):
        said += ["Its last checkpoint is safe, and a release resumes from it."] * (job.status == "held")
    elif job.text("WhenToTransferOutput").upper() == "ON_EXIT_OR_EVICT" and job.status == "held":
        return [*said, f"Its output may be in the spool, unfinished: `condor_evicted_files get {job.name}` fetches it."]
    elif number(job.record, "TransferOutFinished") >= number(job.record, "JobCurrentStartDate") > 0:
        return ["It exited just after the verdict, so its output is at home as after any exit.", *said]
    why = why or "it failed, or the execute point's watchdog is older than 1.2.2"
    lost = f"Only what it streamed or wrote on a shared file system is left. It has no copy, since {why}."
    return said if folder else [*said, lost]


def _copy_in_words(folder: str, owner: str) -> str:
    contents = _read(os.path.join(folder, CONTENTS), owner)
    if not contents.lines:
        is_cut_short = not contents.obstacle and os.path.isdir(folder)
        lack = f"It has no {CONTENTS}, so it is incomplete." if is_cut_short else f"Its {CONTENTS} says what it lacks."
        return f"Its copy is in {folder}/ on the access point. {lack}"
    left_out = "; ".join(line.removeprefix(LEFT_OUT) for line in contents.lines if line.startswith(LEFT_OUT))
    lack = f"It lacks: {left_out}. {CONTENTS} has their names." if left_out else ""
    return " ".join(filter(None, [f"Its copy is in {folder}/.", *contents.lines[1:2], lack]))


def _why_no_copy(job: QueuedJob) -> str:
    if job.status in ("held", "removed") and not job.left_for_verdict:
        return f"it was not {job.status} by the watchdog"
    if job.record.get("HoldReasonCode") == STARTD_HOLD and not job.fate:
        return "the execute point has held it by itself (WATCHDOG_HOLD_STUCK_AFTER)"
    if job.record.get("WatchdogPostMortem") is False:
        return "it has WatchdogPostMortem = false"
    if job.record.get("WantIOProxy") is True:
        return ""
    return (
        "it lacks the grant, which a submit file asks for with WatchdogAction = hold or WatchdogPostMortem = true. "
        "That lets the job read and write all your files on the access point"
    )
