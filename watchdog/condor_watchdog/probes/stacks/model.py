"""Stacks as plain data. They hold names and lines, and no variable's value."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple, Optional

OWN = "own"  # the job's own code
PACKAGE = "package"  # an installed Python package
SYSTEM = "system"  # a standard library, a runtime or a system library
INHERITED = "inherited"  # what a worker's parent was doing when it forked


class Frame(NamedTuple):
    function: str  # empty in a stripped file
    source: str  # empty without debugging data
    line: int
    binary: str  # empty for Python
    address: int  # in that file
    origin: str

    @property
    def place(self) -> tuple[str, int, str]:
        """The file's name, the line and the function, which are the same for frames that a reader cannot tell apart."""
        return os.path.basename(self.source or self.binary), self.line, self.function


@dataclass
class Stack:
    """The frames of one or more threads, innermost first."""

    tids: list[int]  # the threads that share it
    native: list[Frame] = field(default_factory=list)
    python: list[Frame] = field(default_factory=list)
    complete: bool = False  # the native frames reach the thread's start
    java: list[Frame] = field(default_factory=list)

    def frames(self) -> list[Frame]:
        return self.native + self.python + self.java

    def own_frame(self) -> Frame | None:
        """Returns the innermost frame of the job's own code."""
        frames = self.before_interpreter() + self.python + self.java
        return next((frame for frame in frames if frame.origin == OWN and frame.function), None)

    def before_interpreter(self) -> list[Frame]:
        """Returns the native frames that are further in than all of Python's."""
        evaluating = ("_PyEval_", "PyEval_Eval")
        return list(takewhile(lambda frame: not (self.python and frame.function.startswith(evaluating)), self.native))


@dataclass
class ProcessStacks:
    pid: int
    stacks: list[Stack] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)  # that the program gave its threads, by tid
    runtime: str = ""  # "python" or "jvm"
    rank: int = -1  # as its MPI or PyTorch launcher numbered it
    missing: list[str] = field(default_factory=list)  # libraries of ours that it would have taken
    script: Optional[Frame] = None  # where a bash is; its line is 0 where that is uncertain
    deadlocked: list[int] = field(default_factory=list)  # the threads that a JVM has found to be
    is_late: bool = False  # time ran out while it was read
