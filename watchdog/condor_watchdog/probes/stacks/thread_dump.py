"""Has a JVM print its threads, by SIGQUIT. That ends any other program, so it is only for a job that is leaving."""

from __future__ import annotations

import os
import signal
import stat
import time
from collections.abc import Iterator
from contextlib import suppress

from ... import limits
from ...linux.children import descendants, is_alive, signal_all
from ...linux.procfs import Denied, Gone, Proc, Stat, parse_fields
from ...storage.codec import restore
from ..base import ProbeContext
from ..files.view import outputs_view
from ..helper import keep_alive, run_helper
from ..spin.probe import threads_of
from . import java

_DUMP_BYTES = 8 * limits.MIB
_MOST_JVMS = 8


def find_jvms(proc: Proc, first: Stat) -> list[Stat]:
    """Returns the job's JVMs as the kernel has them now. The state will not do, since a job can write it."""
    processes = [first, *descendants(first.pid)]
    return [each for each in processes if _is_hotspot(proc, each)][:_MOST_JVMS] if is_alive(first) else []


def dump_threads(context: ProbeContext, jvms: list[Stat]) -> dict[int, str]:
    """Returns the dumps by pid, as far as they reach a file in sight. They stay in the job's stdout."""
    end = time.monotonic() + limits.THREAD_DUMP_SECONDS

    def work() -> Iterator[list[str]]:
        for jvm in jvms:  # one at a time, since they may share a stdout
            if b"/libjvm.so" in context.proc.read_all(f"{jvm.pid}/maps"):
                sizes = {descriptor: os.fstat(descriptor).st_size for descriptor in _open_outputs(context, jvm.pid)}
                signal_all([jvm], signal.SIGQUIT)
                yield [str(jvm.pid), _await_dump(sizes, end)]

    answers = run_helper(context.folder, "thread-dump", work).values
    return {int(pid): dump for pid, dump in restore(list[list[str]], answers) if dump}


def _is_hotspot(proc: Proc, process: Stat) -> bool:
    """Returns whether it has HotSpot's threads, and catches the signal, as it does not under -Xrs."""
    caught = int(parse_fields(proc.read_all(f"{process.pid}/status")).get(b"SigCgt", b"0"), 16)
    with suppress(Gone, Denied):
        if caught >> signal.SIGQUIT - 1 & 1 and process.threads > 2:
            return {"VM Thread", "Signal Dispatch"} <= {thread.name for thread in threads_of(proc, process.pid)}
    return False


def _open_outputs(context: ProbeContext, pid: int) -> Iterator[int]:
    """Yields the JVM's stdout if that is a file, and the job's own outputs, where a pipe may lead."""
    view = outputs_view(context)
    with suppress(OSError):
        if stat.S_ISREG(os.stat(f"{context.proc.root}/{pid}/fd/1").st_mode):
            yield view.open(f"{pid}/fd/1")
    for path in context.job.outputs:
        with suppress(OSError):
            real, status = view.resolve(path)
            if stat.S_ISREG(status.st_mode):
                yield view.open(real)


def _await_dump(sizes: dict[int, int], end: float) -> str:
    while True:
        keep_alive()
        time.sleep(0.05)
        texts = [
            os.pread(descriptor, _DUMP_BYTES, size).decode(errors="replace").replace("\r", "")
            for descriptor, size in sizes.items()
        ]
        if time.monotonic() > end or any(map(java.is_complete, texts)):
            return next((text for text in texts if "Full thread dump" in text), "")
