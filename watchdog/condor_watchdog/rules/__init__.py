"""Rules decide, one file each. They do no I/O, and keep what they must remember in a `Memory`."""

from __future__ import annotations

from ..clock import Clock, Window
from ..records import Record
from ..settings import Settings
from . import cpu, done, error, file, loop, progress, stall, syscall
from .base import Finding, Observation


class Memory(Record):
    file_clock: Clock = Clock()
    cpu_window: Window = Window()
    errors: error.ErrorMemory = error.ErrorMemory()
    calls: syscall.SyscallMemory = syscall.SyscallMemory()
    life: stall.StallMemory = stall.StallMemory()
    steps: progress.ProgressMemory = progress.ProgressMemory()
    last_words: done.DoneMemory = done.DoneMemory()
    spin: loop.LoopMemory = loop.LoopMemory()

    def forget_processes(self) -> None:
        """For when part of the job turns out to have gone unseen."""
        fresh = Memory()
        self.cpu_window, self.calls, self.life, self.spin = fresh.cpu_window, fresh.calls, fresh.life, fresh.spin


def judge(settings: Settings, seen: Observation, memory: Memory) -> dict[str, Finding]:
    """Advance the job's rules by one tick."""
    rules = {
        "error": lambda: error.judge(settings, seen, memory.errors),
        "done": lambda: done.judge(settings, seen, memory.last_words),
        "file": lambda: file.judge(settings, seen, memory.file_clock),
        "cpu": lambda: cpu.judge(settings, seen, memory.cpu_window),
        "syscall": lambda: syscall.judge(settings, seen, memory.calls),
        "stall": lambda: stall.judge(settings, seen, memory.life),
        "progress": lambda: progress.judge(settings, seen, memory.steps),
        "loop": lambda: loop.judge(settings, seen, memory.spin),
    }
    return {name: rules[name]() for name in settings.rules}
