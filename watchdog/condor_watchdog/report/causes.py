"""The kind of a hang, told from its published reason, for advice and for counts. Earlier releases' reasons do too."""

from __future__ import annotations

import re

# The first that fits: what lies deeper comes before its effects.
_PHRASES = {
    "dead mount": r"waits for (the mount |a mount that)",
    "stopped": r"\) (is|are) stopped\b",
    "full disk": r"there is no space left for |ends with an error about a full disk",
    "killed worker": r"\) was killed by |\) has exited with status |processes for lack of memory",
    "deadlock": r"this is a deadlock|as in a deadlock",
    "lock": r"waits for a lock on | open, which .* has locked",
    "throttled": r"its cgroup throttles it",
    "logged error": r" ends with (a traceback|an out-of-memory error|the report of a crash)",
    "main ended": r"main has ended, and",
    "mpi": r"No MPI message for |(\)|more) (is|are) in MPI_",
    "garbage collection": r"Nothing but garbage collection",
    "silent peer": r"waits to (connect to|send to|hear from) (?![^;]* held by )",
    "pipe": r"waits to (open the named pipe|write to a full pipe|read from a pipe)",
    "input": r"waits to read from the terminal|waits for input from ",
    "polling": r" is polling: ",
    "threads": r"waits for (another thread|a mutex)|blocked on a Java monitor|waits to (send to|hear from) ",
}
CAUSES = tuple(_PHRASES)


def cause_of(reason: str) -> str:
    """One of CAUSES, or empty."""
    ours = re.sub(r'"[^"]*"', '""', reason)  # what is quoted is the job's own text
    return next((cause for cause, phrase in _PHRASES.items() if re.search(phrase, ours)), "")
