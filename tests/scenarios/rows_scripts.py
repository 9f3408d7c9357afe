"""Hangs in other languages than Python, whose reasons must name the script and the right thread."""

from .rows import ONE_TIMEOUT, STALL, Case, Row
from .rows_reasons import PID, needing

STALLED = {"stall": STALL}

STUCK = [
    Row("A Perl script sleeps", Case("naps.pl", STALLED, rf"perl naps\.pl {PID} sleeps")),
    Row(
        "A script under R, Octave or Node sleeps",
        Case("naps.R", STALLED, rf"Rscript naps\.R {PID} (sleeps|is polling)"),
        Case("naps.m", STALLED, rf"\): octave-cli naps\.m {PID} (sleeps|is polling)"),
        Case("naps.js", STALLED, rf"\): node naps\.js {PID} waits"),
        third_party=True,
        slow=True,
    ),
    Row(
        "R waits for a worker that has failed to start",
        Case(
            "worker_never_connects.R",
            STALLED,
            r"Rscript \S+ .* port \d+, and nobody connects.*ends with an error of R's",
        ),
        third_party=True,
        slow=True,
    ),
    Row(
        "Julia waits for its own workers",
        Case(
            "nested_map.jl",
            {"stall": ONE_TIMEOUT},
            rf"\): julia nested_map\.jl {PID} waits",
            results={"Syscall": "epoll"},
        ),
        third_party=True,
        slow=True,
    ),
    Row(
        "Octave sits at a prompt under a wrapper",
        Case(
            "forgotten_prompt.py",
            STALLED,
            rf"octave-cli {PID} waits for input from \S+ forgotten_prompt\.py",
            needing("octave-cli"),
        ),
        third_party=True,
        slow=True,
    ),
]
