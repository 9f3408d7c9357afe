"""Reads the cause of a hang from its reason, for the records of releases 1.0 and 1.1, which have no `Cause`."""

from __future__ import annotations

import re
from functools import lru_cache

from ...cause import cause_name, deepest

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


@lru_cache(maxsize=10_000)
def cause_in_reason(reason: str, rule: str) -> str:
    """Returns the name that `Cause` would have had."""
    ours = re.sub(r'"[^"]*"', '""', reason)  # what is quoted is the job's own text
    if rule == "error":
        ours = ""  # and so is all that follows the rule's own words
    return cause_name(deepest(cause for cause, phrase in _PHRASES.items() if re.search(phrase, ours)), rule)
