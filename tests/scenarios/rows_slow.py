"""Work that is slow or hard to see, progress as programs print it, and the hangs that look like either."""

from .rows import EVERY_RULE, ONE_TIMEOUT, STALL, SYSCALL, Case, Row, progress
from .staging_slow import BlockServer, ClosedPort, Freezer, SlowMount, StreamedStdout, ThrottledDisk

HUNG = {"stall": STALL}
ALIVE = {"any": ONE_TIMEOUT}  # with `stall`, this covers `idle` and `spin`

HEALTHY = [
    Row(
        "Pages a mapped file in from a slow disk or mount",
        Case("slow_reader.py mapped table.bin", ALIVE, staging=ThrottledDisk),
        Case("slow_reader.py mapped {mount}/data.log", ALIVE, staging=SlowMount),
    ),
    Row(
        "One long read, or many short ones, on a slow disk",
        Case("slow_reader.py whole table.bin", ALIVE, staging=ThrottledDisk),
        Case("greps_many_files.sh", ALIVE, staging=ThrottledDisk),
    ),
    Row(
        "Looks files up on a slow mount",
        Case("looks_files_up.py {mount}", ALIVE, staging=SlowMount),
        Case("looks_files_up.sh {mount}", ALIVE, staging=SlowMount),
        Case("looks_files_up_aloud.py {mount}", ALIVE, staging=SlowMount),
    ),
    Row(
        "Small writes outside the scratch folder",
        Case("writes_outside.py rows", ALIVE),
        Case("writes_outside.py files", ALIVE),
        Case("writes_outside.sh", ALIVE),
    ),
    Row(
        "Data over connections that each last a moment", Case("short_connections.py {port}", ALIVE, staging=BlockServer)
    ),
    Row("Its cgroup is frozen", Case("waits_then_works.py 0", {"any": {**EVERY_RULE, **ONE_TIMEOUT}}, staging=Freezer)),
    Row(
        "Progress on a streamed stdout",
        Case("shows_progress.py lines", {"progress": progress(r"step (\d+)")}, staging=StreamedStdout, unknown=True),
    ),
    Row(
        "Progress by backspaces, dots, a second counter or a bar",
        Case("shows_progress.py backspaces", {"progress": progress(r"(\d+)%")}),
        Case("shows_progress.py dots", {"progress": progress("Solving")}),
        Case("shows_progress.py second", {"progress": progress(r"(\d+)/\d+")}),
        Case("shows_progress.py bar", {"progress": progress(r"(\d+)/2")}),
    ),
]

STUCK = [
    Row(
        "Asks a slow mount for a lock file now and then",
        Case("looks_files_up.py {mount} 0.4", HUNG, r"\(pid {pid}\) ", SlowMount),
    ),
    Row("Retries a connection that is refused", Case("short_connections.py {port}", HUNG, "is polling", ClosedPort)),
    Row(
        "Frozen counters take turns",
        Case(
            "status_table.py",
            {"progress": progress(r"iter (\d+)")},
            r"stood at (?=.*\b6\b)(?=.*11)(?=.*19)\d+, \d+ and",
        ),
    ),
    Row(
        "A hang below a container's runtime that keeps waking",
        Case("container_runtime.py", {"syscall": SYSCALL, "stall": STALL}, r"sleep \(pid \d+\) sleeps"),
        Case("container_runtime.py setuid", {"stall": STALL, "syscall": SYSCALL}, r"sleep \(pid \d+\) sleeps"),
    ),
]
