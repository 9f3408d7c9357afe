"""Appends the post-mortem to the job's stderr."""

from __future__ import annotations

import os
import stat
from contextlib import suppress

from ..diagnosis import post_mortem
from ..linux.files import FileTree
from ..probes.base import ProbeContext
from ..probes.files.view import outputs_view
from ..probes.helper import NoAnswer, ask_helper
from ..settings.common import POST_MORTEM
from ..text import clean, listing
from .outputs import UNFINISHED, Outputs

_MOST_NAMES = 20


def append_post_mortem(context: ProbeContext, outputs: Outputs | None) -> None:
    """A job that is being ended and has no stderr gets a file of its own, which goes home with its output."""
    if context.options.values.get(POST_MORTEM) is False or not (text := post_mortem.saved_for_stderr(context.folder)):
        return
    data = "\n".join(["", text, *(_describe(outputs) if outputs else []), post_mortem.LAST_LINE, ""]).encode()

    def write() -> bool:
        job, view = context.job, outputs_view(context)
        if job.stderr:
            path, status = view.resolve(job.stderr)
            if not stat.S_ISREG(status.st_mode):
                return False
            descriptor = os.open(f"/proc/self/fd/{view.open(path)}", os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK)
        elif outputs:
            name = post_mortem.file_name(job.ad.integer("ClusterId"), job.ad.integer("ProcId"))
            descriptor = FileTree(job.scratch).open("/" + name, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        else:
            return False
        with open(descriptor, "ab") as file:
            file.write(data if job.stderr else data.lstrip())
        return True

    with suppress(NoAnswer):  # the job may be stuck on this very disk
        ask_helper(context.folder, "stderr", bool, write)


def _describe(outputs: Outputs) -> list[str]:
    kinds = {
        "Unfinished, as the job left them": outputs.sent,
        "Missing, or no regular file": outputs.missing,
        f"Changed inputs, which come home only as NAME{UNFINISHED}, if at all": outputs.changed_inputs,
    }
    lines = [f"  {kind}: {clean(listing(names, _MOST_NAMES))}" for kind, names in kinds.items() if names]
    return ["Output files", *(lines or ["  There are none."]), ""]
