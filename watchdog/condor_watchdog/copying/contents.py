"""The names in a copy, and its `contents.txt`. This does no I/O."""

from __future__ import annotations

import shlex

from .. import limits
from ..condor.job import Job
from ..text import clean
from .selection import File, Selection

POST_MORTEM, CONTENTS = "post-mortem.txt", "contents.txt"
ON_ITS_WAY = "incomplete.tmp"
LEFT_OUT = "Left out: "


def folder_name(cluster: int, proc: int, number: int = 1) -> str:
    return f"watchdog.{cluster}.{proc}" + (f"-{number}" if number > 1 else "")


def piece_name(file: File, offset: int) -> str:
    """Returns the file's name, or that of its part at this offset. The numbers of its parts sort as text."""
    if file.size <= limits.PART_BYTES:
        return file.name
    digits = max(3, len(str(file.size // limits.PART_BYTES + 1)))
    return f"{file.name}.part{offset // limits.PART_BYTES + 1:0{digits}}"


def format_contents(job: Job, selection: Selection, copied: list[File]) -> bytes:
    lines = [f"A copy of job {job.name}, made by the watchdog while the job was stuck on {job.machine}."]
    if job.is_spooled or not job.transfers_files:
        why = "was spooled" if job.is_spooled else "ran without file transfer, so its files are where it wrote them"
        lines.append(f"It has only the post-mortem, since the job {why}.")
    else:
        lines.append("Its files are as the running job had left them, so they may be unfinished.")
        lines += [f"Its {stream} was streamed, and is at home already." for stream in job.streamed]
    if copied:
        lines += ["", "Copied, with the sizes in bytes:"]
        lines += [f"  {file.size:>11}  {file.name}{file.note and f'  ({file.note})'}" for file in copied]
    if in_parts := [shlex.quote(file.name) for file in copied if file.size > limits.PART_BYTES]:
        lines += ["", "To join the files that came in parts, run in this folder:"]
        lines += [f"  cat {name}.part[0-9]* > {name}" for name in in_parts]
    for reason, names in selection.examples.items():
        lines += ["", f"{LEFT_OUT}{reason} ({selection.left_out[reason]:,})", *(f"  {name}" for name in names)]
        lines += ["  ..."] * (selection.left_out[reason] > len(names))
    return "".join(f"{clean(line)}\n" for line in lines).encode()
