"""Rules decide, one file each, and do no I/O. docs/writing-a-rule.md shows how to add one."""

from __future__ import annotations

from typing import Any

from . import cpu, done, error, file, gpu, idle, loop, progress, spin, stall, syscall
from .base import Rule

_LISTED: list[Rule[Any]] = [
    cpu.Cpu(),
    done.Done(),
    error.Error(),
    file.File(),
    gpu.Gpu(),
    idle.Idle(),
    loop.Loop(),
    progress.Progress(),
    spin.Spin(),
    stall.Stall(),
    syscall.Syscall(),
]
# By name, in the order that breaks ties.
RULES = {rule.name: rule for rule in sorted(_LISTED, key=lambda rule: (not rule.fires_alone, rule.code))}

# For a watched job whose settings turn on no rule.
DEFAULT_SETTING, DEFAULT_SECONDS = stall.TIMEOUT, 3600.0
