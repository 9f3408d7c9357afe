"""Reads a HotSpot thread dump into stacks. This does no I/O."""

from __future__ import annotations

import re
from dataclasses import replace

from ...masking import mask_secrets
from .model import OWN, PACKAGE, SYSTEM, Frame, ProcessStacks, Stack

_THREAD = re.compile(r'"(.*)" .*\bnid=(0x[0-9a-f]+|\d+) ')
_FRAME = re.compile(r"\tat ([^\s(]+)\((?:[^/)]*/)*([^:)]*)(?::(\d{1,9}))?\)")
_RUNTIME = ("java.", "javax.", "jdk.", "sun.", "com.sun.")
_LIBRARIES = (
    "scala.", "kotlin.", "kotlinx.", "groovy", "org.codehaus.", "clojure.", "org.apache.", "com.google.", "io.netty.",
    "okhttp3.", "okio.", "org.slf4j.", "ch.qos.", "org.springframework.", "org.postgresql.", "com.mysql.",
    "org.sqlite.",
)  # fmt: skip
_MOST_FRAMES = 100


def is_complete(dump: str) -> bool:
    return bool(re.search(r"^JNI global ref.*^Heap$", dump, re.MULTILINE | re.DOTALL))


def with_dump(process: ProcessStacks, dump: str, tids: dict[int, int]) -> ProcessStacks:
    """Returns the process's stacks with their Java frames. `tids` has ours by the id in the JVM's pid namespace."""
    threads, _, rest = dump.rpartition("Full thread dump")[2].partition("\nJNI global ref")
    calls: dict[int, list[tuple[str, str, int]]] = {}
    names: dict[int, str] = {}
    for block in threads.split("\n\n"):
        if (head := _THREAD.match(block.lstrip("\n"))) and (tid := tids.get(int(head[2], 0))):
            names[tid] = head[1]
            calls[tid] = [(method, source, int(line or 0)) for method, source, line in _FRAME.findall(block)]
    main = next((calls[tid][-1][0] for tid in calls if names[tid] == "main" and calls[tid]), "")
    earlier = {tid: stack for stack in process.stacks for tid in stack.tids}
    frames = {tid: [_frame(*call, main) for call in calls.get(tid, [])[:_MOST_FRAMES]] for tid in {**earlier, **calls}}
    stacks = [replace(earlier.get(tid) or Stack([]), tids=[tid], java=java) for tid, java in frames.items()]
    in_deadlock = re.findall(r'^"(.*)":$', rest.partition("Java stack information")[0], re.MULTILINE)
    shown = {str(tid): mask_secrets(name)[:60] for tid, name in names.items()}
    deadlocked = [tid for tid, name in names.items() if name in in_deadlock]
    return replace(process, stacks=stacks, names=process.names | shown, deadlocked=deadlocked)


def _frame(method: str, source: str, line: int, main: str) -> Frame:
    """A library is the job's own code if it is the job's program."""
    is_the_program = method.split(".")[:3] == main.split(".")[:3]
    is_library = (method.startswith(_LIBRARIES) and not is_the_program) or not line
    whose = SYSTEM if method.startswith(_RUNTIME) else PACKAGE if is_library else OWN
    return Frame(".".join(method.split(".")[-2:])[:120], source[:100], line, "", 0, whose)
