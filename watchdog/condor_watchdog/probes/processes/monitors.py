"""Which of the job's processes only monitor it, and a sample that leaves them out."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ...linux.interpreters import arguments_of, interpreter_of
from ...linux.procfs import TICKS_PER_SECOND, Proc, parse_syscall
from ...linux.syscalls import call_name
from ...settings.common import IGNORE
from ...settings.paths import words_of
from ..base import ProbeContext
from ..helper import NoAnswer, ask_helper, keep_alive
from .open_files import owner_of
from .sample import JobSample, Process, Thread, runtime_pids

# `sar` leaves its sampling to `sadc`.
KNOWN = ("vmstat", "iostat", "mpstat", "pidstat", "sar", "sadc", "top", "dstat", "nvidia-smi", "prmon")
_WANDB = ("wandb-core", "wandb-service", "wandb-symon", "wandb-xpu", "gpu_stats")  # its service, in several releases
_MOST_CORES = 0.1  # after a second for its start
_NAME_CHARACTERS = 15  # that the kernel keeps


@dataclass(eq=False, repr=False)
class MonitorScripts:
    """The interpreters whose script is a monitor. Each process's arguments are read once."""

    pids: list[int] = field(default_factory=list)
    read_until: int = 0  # the start of the youngest that was read


def find_monitors(context: ProbeContext, sample: JobSample, before: JobSample, scripts: MonitorScripts) -> list[int]:
    """Returns the monitors' pids, or none where they are all that the job runs."""
    named = [name for typed in context.options[IGNORE] or () for name in (typed, *words_of(typed))]
    names = {*KNOWN, *map(os.path.basename, named)}
    if len(before.processes) > 1 and before.processes[-1].started > scripts.read_until:
        new = (each for each in before.processes if each.started > scripts.read_until)
        pids = [each.pid for each in new if named or each.name.startswith("python")]  # `dstat` is a Python script
        with suppress(NoAnswer):
            if pids:
                scripts.pids += ask_helper(
                    context.folder, "monitors", list[int], lambda: _run(context.proc, pids, names)
                )
            scripts.read_until = before.processes[-1].started
    titles = {os.path.basename(name)[:_NAME_CHARACTERS] for name in named}
    scripts.pids = [each.pid for each in sample.processes if each.pid in scripts.pids] if scripts.pids else []
    found = [it.pid for it in sample.processes if it.name in titles or _is_known(it)]
    if not (found := sorted({*found, *scripts.pids})):
        return []
    passed_over = {*found, *runtime_pids(sample)}
    others = (each for each in sample.processes if each.pid not in passed_over and each.state != "Z")
    return [] if all(_waits_for_a_child(context.proc, each.pid) for each in others) else found


def _is_known(process: Process) -> bool:
    """Returns whether it has a monitor's name, and has not computed as a user's own `top` or `sar` would."""
    if not (process.name in KNOWN or process.name.startswith(_WANDB)):
        return False
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - process.started / TICKS_PER_SECOND
    return process.cpu / TICKS_PER_SECOND < 1 + _MOST_CORES * age


def _run(proc: Proc, pids: list[int], names: set[str]) -> list[int]:
    """Returns the interpreters that run a script of one of these names."""
    found = []
    for pid in (each for each in pids if interpreter_of(proc, each)):
        keep_alive()
        script = next((word for word in arguments_of(proc, pid)[1:] if not word.startswith("-")), "")
        found += [pid] if script and os.path.basename(script) in names else []
    return found


def _waits_for_a_child(proc: Proc, pid: int) -> bool:
    call = parse_syscall(proc.read_all(f"{pid}/syscall"))
    place = call_name(call[0]) if call else proc.wchan(pid, pid)
    return any(part in place for part in ("wait4", "waitid", "do_wait", "sigsuspend")) and bool(proc.children(pid, pid))


def without_monitors(sample: JobSample, pids: list[int]) -> JobSample:
    """Returns the sample as if the monitors never ran, but to reap a child, whose CPU still counts."""
    monitors = [each for each in sample.processes if each.pid in pids]
    threads = [each for each in sample.threads if each.pid not in pids]
    threads += [Thread(it.pid, it.pid, "S", 0, it.child_faults, 0, 0, 0, 0, 0, it.child_faults) for it in monitors]
    theirs = {socket for socket, link in sample.holdings.sockets.items() if owner_of(link) in pids}
    return replace(
        sample,
        processes=[_stilled(each) if each.pid in pids else each for each in sample.processes],
        threads=threads,
        cgroup_cpu=sample.cgroup_cpu and sample.cgroup_cpu - sum(each.cpu for each in monitors) / TICKS_PER_SECOND,
        tcp=sample.tcp and {socket: total for socket, total in sample.tcp.items() if socket not in theirs},
        flows={socket: flow for socket, flow in sample.flows.items() if socket not in theirs},
    )


def _stilled(process: Process) -> Process:
    return process._replace(cpu=0, faults=0, major_faults=0, written=0, read=0, fetched=0, dirtied=0, cancelled=0)
