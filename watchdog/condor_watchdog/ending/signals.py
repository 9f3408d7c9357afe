"""The only code by which a tick signals a job. Each process is proven to be the job's at the moment of its signal."""

from __future__ import annotations

import os
import signal
from contextlib import suppress

from ..condor.ad import Ad
from ..linux.children import is_alive
from ..linux.orphans import is_launcher
from ..linux.procfs import Denied, Gone, Proc, Stat


def payload(proc: Proc, first: Stat) -> list[Stat]:
    """Returns the job's processes as the kernel has them now, parents first. The state will not do: a job can write it.

    A container's runtime and the first process of a pid namespace are left out. Were they killed, HTCondor would run
    the job again. The starter ends orphans itself.
    """
    found = [first] if is_alive(first) else []
    for parent in found:
        with suppress(Gone, Denied):
            pids = [pid for tid in proc.numbers(f"{parent.pid}/task") for pid in proc.children(parent.pid, tid)]
            children = [each for each in map(proc.find, pids) if each and each.parent == parent.pid]
            found += children if is_alive(parent) else []
    parents = {process.parent for process in found}
    return [each for each in found if not (is_launcher(each.name) and (each.pid in parents or "fuse" in each.name))]


def topmost(processes: list[Stat]) -> list[Stat]:
    """Returns those that HTCondor's own soft kill would reach."""
    pids = {process.pid for process in processes}
    return [process for process in processes if process.parent not in pids]


def kill_signal(ad: Ad) -> int:
    name = "SIG" + ad.string("KillSig").upper().removeprefix("SIG")
    number = signal.Signals.__members__.get(name) or ad.integer("KillSig")
    return number if 0 < number < signal.NSIG else signal.SIGTERM


def send(processes: list[Stat], number: int) -> None:
    for process in processes:
        with suppress(OSError):
            _send(process, number)


def _send(process: Stat, number: int) -> None:
    try:
        descriptor = os.pidfd_open(process.pid)
    except (AttributeError, OSError):  # a kernel before 5.3, or a Python that was built on one
        if is_alive(process):
            os.kill(process.pid, number)
        return
    try:
        if is_alive(process):  # so the descriptor is of that very process
            signal.pidfd_send_signal(descriptor, number)
    finally:
        os.close(descriptor)
