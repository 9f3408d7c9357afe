"""What the probe of a job's busy threads finds. These are stored, and of the job's memory they hold only digests."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

_MOST_STACKS = 16
_MOST_SAMPLES = 999  # so that the state does not grow


class SpinWait(NamedTuple):
    """A thread whose samples were all inside the MPI library or the OpenMP runtime."""

    tid: int
    pid: int
    samples: int
    polls: bool  # it was seen in the library's progress function
    anchor: int  # its highest stack pointer
    registers: dict[str, int]  # those that held steady
    stacks: list[int]  # the states that its stack was seen in, from the anchor up
    in_openmp: bool = False

    def has_stack_of(self, other: SpinWait) -> bool:
        return self.anchor == other.anchor and not set(self.stacks).isdisjoint(other.stacks)


class Rank(NamedTuple):
    pid: int
    number: int  # -1 where the environment does not tell


@dataclass(eq=False, repr=False)
class SpinReading:
    """What the busy threads do. It has neither waits nor JVMs where a thread was seen to work."""

    plain: int = 0  # a busy process that is in no runtime that could spin
    ranks: list[Rank] = field(default_factory=list)
    waits: list[SpinWait] = field(default_factory=list)
    event_threads: list[int] = field(default_factory=list)  # the MPI library's own, which wake on a timer
    messages: int = 0  # a digest of the ranks' shared memory and I/O counters
    jvms: list[int] = field(default_factory=list)
    collectors: list[int] = field(default_factory=list)
    denied: str = ""

    def waits_since(self, before: SpinReading) -> list[SpinWait]:
        """Returns the waits of both readings in one, or none unless every call is the same and no message has moved."""
        earlier = {wait.tid: wait for wait in before.waits}
        if self.messages != before.messages or earlier.keys() != {wait.tid for wait in self.waits}:
            return []
        waits = []
        for wait in self.waits:
            old = earlier[wait.tid]
            changed = any(old.registers.get(name, value) != value for name, value in wait.registers.items())
            if changed or not wait.has_stack_of(old):
                return []
            samples, stacks = min(_MOST_SAMPLES, old.samples + wait.samples), sorted({*old.stacks, *wait.stacks})
            waits.append(wait._replace(samples=samples, polls=old.polls or wait.polls, stacks=stacks[:_MOST_STACKS]))
        return waits

    def has_left_anchor(self, before: SpinReading) -> bool:
        """Returns whether a thread was read from a returned call's anchor, which may lie above its caller."""
        earlier = {(wait.tid, wait.anchor): wait for wait in before.waits}
        return any(not wait.has_stack_of(earlier.get((wait.tid, wait.anchor), wait)) for wait in self.waits)
