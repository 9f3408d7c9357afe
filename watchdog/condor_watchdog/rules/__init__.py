"""Rules decide, one file each, and do no I/O. docs/internals/writing-a-rule.md shows how to add one."""

from __future__ import annotations

from typing import Any

from . import cpu, done, error, file, gpu, idle, loop, progress, spin, stall, syscall
from .base import Rule

# In the order that breaks ties.
ALL_RULES: tuple[Rule[Any], ...] = (
    error.Error(),
    done.Done(),
    file.File(),
    cpu.Cpu(),
    syscall.Syscall(),
    stall.Stall(),
    progress.Progress(),
    loop.Loop(),
    idle.Idle(),
    spin.Spin(),
    gpu.Gpu(),
)
RULES = {rule.name: rule for rule in ALL_RULES}

# WatchdogTimeout turns these on. They count as one under "all", and among the nodes of a parallel job.
TIMEOUT_RULES = ("stall", "idle", "spin")
# For a watched job whose settings turn on no rule.
DEFAULT_SETTING, DEFAULT_SECONDS = stall.TIMEOUT, 3600.0
