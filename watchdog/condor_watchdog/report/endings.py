"""How a log ends, in words of our own: its lines are private, and a reason is public."""

from __future__ import annotations

import re

_LAST_LINES = 5  # a few warnings may follow an error
_FRAME = re.compile(
    r'\s+(File ".*", line \d+|at [\w$.<>/]+ ?\(.*\)$|at .*:\d+:\d+\)?$|\.\.\. \d+ more$)|#\d+\s+0x[0-9a-f]+ '
)
_TRACEBACK = re.compile(
    r"Traceback \(most recent call last\)|Exception in thread |^goroutine \d+ \[|panicked at |^Backtrace"
)
_ENDINGS = (
    ("an out-of-memory error", r"MemoryError|[Oo]ut of memory|bad_alloc|[Cc]annot allocate (memory|vector)|oom-kill"),
    ("an error about a full disk", r"No space left on device|Disk quota exceeded"),
    ("the report of a crash", r"Segmentation fault|SIGSEGV|Bus error|core dumped|terminate called|^Fatal Python error"),
)


def ending_of(lines: list[str]) -> str:
    """As in `the log ends with a traceback`; empty for an ordinary end."""
    last = [line[:500] for line in lines if line.strip()][-_LAST_LINES:]
    for words, pattern in _ENDINGS:
        if any(re.search(pattern, line) for line in last):
            return words
    # Python puts the source line, a row of marks and a message of some lines after the last frame.
    unindented = [index for index, line in enumerate(lines) if line.strip() and not line[0].isspace()]
    start = unindented[-_LAST_LINES] if len(unindented) >= _LAST_LINES else 0
    is_traceback = any(
        _FRAME.match(_without_rank(line[:500])) or _TRACEBACK.search(line[:500]) for line in lines[start:]
    )
    return "a traceback" if is_traceback else ""


def _without_rank(line: str) -> str:
    return re.sub(r"^\[\w+\]:", "", line)  # as PyTorch marks each line
