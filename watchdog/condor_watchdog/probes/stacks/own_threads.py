"""Finds the threads whose running means that the job's own code runs. That tells a job's talk from a library's."""

from __future__ import annotations

import re
import time

from ... import limits
from ...linux.procfs import Proc, parse_syscall
from ...linux.syscalls import call_name
from ..base import Probe, ProbeContext
from ..helper import NoAnswer, ask_helper
from ..processes.probe import sample_of
from ..processes.sample import JobSample
from . import origin, roles
from .model import OWN, Stack
from .probe import StackReader

_SHELL = re.compile(r"(ba|da|z|k|t?c)?sh|busybox")
_OPAQUE = re.compile(r"(pypy|perl|ruby|php|lua|tclsh|octave-cli)[\d.-]*|java|node|R|julia|MATLAB|root\.exe")


class OwnThreadsProbe(Probe["list[int] | None", None]):
    """Returns the ids of the job's own threads, or None where the stacks do not show the job's own code."""

    subject = "The job's stacks"

    def collect(self, context: ProbeContext, memory: None) -> list[int] | None:
        sample = sample_of(context.seen)
        if sample is None or not context.options.site.allow_stacks:
            return None
        try:
            found = ask_helper(context.folder, "stacks", list[int], lambda: find_own_threads(context.proc, sample))
        except NoAnswer:
            return None
        return found or None


def find_own_threads(proc: Proc, sample: JobSample) -> list[int]:
    """Returns the threads with the job's own code, those that work for them, and those whose code cannot be seen."""
    reader = StackReader(proc, time.monotonic() + limits.STACK_SECONDS - limits.PY_SPY_SECONDS)
    parents = {process.pid: process.parent for process in sample.processes}
    tids: dict[int, list[int]] = {}
    for thread in (each for each in sample.threads if each.state not in "ZX"):
        tids.setdefault(thread.pid, []).append(thread.tid)
    read = []
    unseen, shells = set(), set()  # pids
    for pid in tids:
        program = proc.link(f"{pid}/exe")
        name = program.rpartition("/")[2]
        if reader.is_late() or not program or _OPAQUE.fullmatch(name):
            unseen.add(pid)
        elif _SHELL.fullmatch(name):
            shells.add(pid)
        else:
            is_own = origin.of_binary(program, True, f"{proc.root}/{pid}/root", "/") == OWN
            process = reader.read(pid, tids[pid], unwinds=is_own)
            read.append(process)
            if (is_own or process.runtime) and not process.stacks:
                unseen.add(pid)
    origin.adopt_tools(read)
    stacks = {(each.pid, tid): stack for each in read for stack in each.stacks for tid in stack.tids}
    own = {key: stack for key, stack in stacks.items() if any(frame.origin == OWN for frame in stack.frames())}
    if not own:
        return []
    found = {tid for _, tid in own}
    if any(map(roles.waits_for_others, own.values())):
        found.update(tid for (_, tid), stack in stacks.items() if roles.is_pool_worker(stack))
    awaited = {child for (pid, tid), stack in own.items() for child in _awaited_child(proc, pid, tid, stack)}
    scripts = shells.intersection(above for pid, _ in own for above in _lineage(pid, parents))
    for pid in tids:
        if pid in unseen or pid in scripts or awaited.intersection(_lineage(pid, parents)):
            found.update(tids[pid])
    return sorted(found)


def _awaited_child(proc: Proc, pid: int, tid: int, stack: Stack) -> list[int]:
    """Returns the thread's youngest child, if it waits for one."""
    call = parse_syscall(proc.read_all(f"{pid}/task/{tid}/syscall"))
    waits = roles.runs_a_command(stack) or (call and call_name(call[0]) in ("wait4", "waitid"))
    return proc.children(pid, tid)[-1:] if waits else []


def _lineage(pid: int, parents: dict[int, int]) -> list[int]:
    """Returns a process and its ancestors within the job."""
    found = []
    while pid in parents and pid not in found:
        found.append(pid)
        pid = parents[pid]
    return found
