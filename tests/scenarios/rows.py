"""The kinds of stuck job and their healthy look-alikes, each as real programs with the settings that suit them."""

from dataclasses import dataclass, field

from .pace import TIMEOUT

ONE_TIMEOUT = {"Timeout": TIMEOUT}
STALL = {"StallTimeout": TIMEOUT}
SYSCALL = {"SyscallTimeout": TIMEOUT}
CPU = {"CpuTimeout": TIMEOUT}
LOOP = {"LoopTimeout": TIMEOUT}


def files(names):
    return {"Files": names, "FileTimeout": TIMEOUT}


def progress(pattern, **more):
    return {"ProgressPattern": pattern, "ProgressTimeout": TIMEOUT, **more}


def error(pattern, **more):
    return {"ErrorPattern": pattern, **more}


FILE_AND_CPU = {**files("heartbeat"), **CPU, "Require": "all"}
DONE = {"DonePattern": "^Tool finished", "DoneTimeout": TIMEOUT}
EVERY_RULE = {
    **STALL,
    **SYSCALL,
    **CPU,
    **LOOP,
    **files("result.dat"),
    **progress(r"step (\d+)"),
    **error("FATAL"),
    **DONE,
}
LONG_WAIT = 2 * TIMEOUT


@dataclass
class Case:
    """One program. In a stuck row `settings` is by the rule that must fire; in a healthy row the keys are labels."""

    command: str
    settings: dict
    reason: str = ""  # what the first rule's reason must name
    staging: object = ""  # what happens around the program: a Stage, or its name in staging.py
    results: dict = field(default_factory=dict)  # patterns for other results of that first verdict
    unknown: bool = False  # a healthy one that cannot be judged, and must say so
    is_paced: bool = False  # its verdict depends on its real periods, so it never runs with the short timeout


class Row:
    def __init__(self, kind, *cases, third_party=False, slow=False):
        """A slow one, to install or to run, is left to `make scorecard`."""
        self.kind, self.cases, self.third_party, self.slow = kind, list(cases), third_party, slow


HUNG = {"stall": STALL, "syscall": SYSCALL}
STUCK = [
    Row(
        "Two threads deadlock",
        Case("deadlock.c", HUNG, r"deadlock \(pid {pid}\) .* futex\(0x\w+, FUTEX_WAIT"),
        Case("JvmDeadlock.java", {"stall": STALL}, r"java \(pid {pid}\) .* futex\("),
    ),
    Row("A pool waits for a killed worker", Case("killed_worker.py", {"stall": STALL}, r"\(pid {pid}\) waits")),
    Row(
        "A child blocks on a full pipe",
        Case(
            "full_pipe.py", HUNG, r"head .* write to a full pipe whose other end is held by \S+ \S+\.py \(pid {pid}\)"
        ),
    ),
    Row(
        "A leftover child holds the output pipe",
        Case("leftover_child.sh", HUNG, r"cat .* read from a pipe whose other end is held by sleep \(pid"),
    ),
    Row("Both sides block opening a named pipe", Case("named_pipes.sh", HUNG, r"open the named pipe /.*/(left|right)")),
    Row(
        "A child is stopped by a signal", Case("stopped_child.sh", HUNG, r"(sleep|bash \S+) \(pid \d+\) is stopped by")
    ),
    Row(
        "A peer accepts and never answers",
        Case("silent_peer.py {port}", HUNG, r"hear from 127\.0\.0\.1:{port}", "silent_server"),
    ),
    Row(
        "A file lock is never released",
        Case("file_lock.py", HUNG, r"a lock on /.*/db\.sqlite held by \S+ \S+\.py \(pid {pid}\)"),
    ),
    Row("A program sits at a prompt", Case("prompt.py", {"stall": STALL}, r"sh .* read from the terminal /dev/pts/")),
    Row(
        "A mount stops answering",
        Case(
            "dead_mount.sh {mount}/data.log",
            {rule: {**each, "Files": "{mount}/data.log"} for rule, each in HUNG.items()},
            r"cat .* waits for the mount {mount} \(fuse\)",
            "dead_mount",
        ),
    ),
    Row(
        "A loop polls for a file",
        Case(
            "poll_for_file.sh",
            {"stall": STALL},
            r"at poll_for_file\.sh:1, bash poll_for_file\.sh \(pid {pid}\) is polling",
        ),
    ),
    Row(
        "One part hangs while another logs",
        Case(
            "one_part_hangs.py",
            {"file": files("solver.out"), "syscall": {**SYSCALL, "SyscallPattern": r"^flock\(.*mesh"}},
            r"No change to solver\.out for \w+ \(timeout \w+\)",
        ),
    ),
    Row("Hard work, then almost none", Case("work_then_trickle.py", {"cpu": CPU}, r"0\.0[0-5] cores, below 0\.05")),
    Row(
        "Ranks or a reader spin",
        Case("ranks.c spin", {"loop": LOOP, "file": files("out.dat")}, r"repeats sched_yield\(\) = 0$"),
        Case(
            "spin_at_end_of_file.py",
            {"loop": LOOP, "file": files("input.dat")},
            r"repeats read\(3</.*/input\.dat>\) = 0$",
        ),
    ),
    Row(
        "A silent step never finishes",
        Case(
            "silent_compute.c flush",
            {
                "file": {**files("_condor_stdout"), **progress(r"step (\d+)", ProgressTimeout=3600)},
                "progress": progress(r"step (\d+)"),
            },
            "the last progress value was 3$",
        ),
    ),
    Row(
        "The progress line repeats one count",
        Case(r"frozen_count.sh \n", {"progress": progress(r"^genes done: (\d+)/353$")}, "stood at 42 "),
        Case(r"frozen_count.sh \r", {"progress": progress(r"^genes done: (\d+)/353$")}, "stood at 42 "),
    ),
    Row(
        "Workers crash and restart for ever",
        Case("crash_loop.sh", {"progress": progress(r"step (\d+)", LogFiles="worker.log")}, "stood at 1 "),
    ),
    Row(
        "Simulated time stands still",
        Case("frozen_time.py", {"progress": progress(r"time ([\d.]+)")}, r"stood at 37\.5 "),
    ),
    Row(
        "A retry message repeats for ever",
        Case(
            "retry_for_ever.sh",
            {"progress": progress(r"downloaded (\d+)", LogLines=1), "error": error("Retrying", ErrorTimeout=TIMEOUT)},
            "Read timed out. Retrying",
        ),
    ),
    Row(
        "A fatal error, and the process lives on",
        Case("fatal_and_alive.py", {"error": error(r"^\w+Error")}, "MemoryError: cannot allocate the assembly graph"),
    ),
    Row(
        "A leftover thread prevents the exit",
        Case("LeftoverThread.java", {"done": DONE}, r'for \w+ \(timeout \w+\) after "Tool finished\. Elapsed'),
    ),
    Row("The run goes on, printing NaN", Case("prints_nan.py", {"error": error(r"(?i)\bnan\b")}, r"max height nan")),
]

# Under "any", one watcher with several rules is as strict as one for each.
HEALTHY = [
    Row(
        "Long silent computation",
        Case("silent_compute.c", {"any": {**STALL, **CPU, **SYSCALL, **LOOP}, "all": FILE_AND_CPU}),
    ),
    Row(
        "An idle shell runs short children",
        Case("short_children.sh", {"any": {**STALL, **CPU}}),
        Case("short_children.sh orphans", {"any": {**STALL, **CPU}}),
        Case("unwaited_children.py", {"any": {**STALL, **CPU}}),
    ),
    Row("An idle parent and a busy orphan", Case("busy_orphan.sh", {"any": {**STALL, **CPU}})),
    Row(
        "A slow download",
        Case("slow_download.py {port} download.dat", {"stall": STALL}, staging="slow_server"),
        Case("slow_download.py {port}", {"stall": STALL}, staging="slow_server"),
    ),
    Row("A sleep loop that prints", Case("prints_now_and_then.sh", {"any": {**STALL, **SYSCALL}})),
    Row("One busy thread among parked ones", Case("one_busy_thread.c", {"any": {**STALL, **SYSCALL}})),
    Row(
        "Ranks at a barrier while one computes",
        Case("ranks.c wait compute", {"any": {**STALL, **CPU, **SYSCALL, **LOOP}}),
        Case("ranks.c spin compute", {"any": {**STALL, **CPU, **SYSCALL, **LOOP}}),
    ),
    Row("A long call starves the heartbeat", Case("starved_heartbeat.py", {"all": FILE_AND_CPU})),
    Row("A row is appended now and then", Case("appends_rows.py", {"stall": STALL})),
    Row(
        "A licence queue or a slow start",
        Case(f"waits_then_works.py {LONG_WAIT}", {"any": {**EVERY_RULE, "StartPattern": "licence granted"}}),
        Case(f"waits_then_works.py {LONG_WAIT}", {"any": {**EVERY_RULE, "Grace": LONG_WAIT}}),
    ),
    Row("A declared wait", Case(f"waits_then_works.py {LONG_WAIT} declared", {"any": EVERY_RULE})),
    Row("Suspended, then resumed", Case("waits_then_works.py 0", {"any": EVERY_RULE}, staging="suspension")),
    Row("A checkpoint restart", Case("waits_then_works.py 0", {"any": EVERY_RULE}, staging="restart")),
    Row("A counter that restarts each epoch", Case("epochs.sh", {"progress": progress(r"batch (\d+)")})),
    Row(
        "A renamed file, or an odd mtime",
        Case("odd_mtimes.sh", {name: files(f"{name}.dat") for name in ("renamed", "old", "future")}),
    ),
    Row(
        "An earlier run's error in the log",
        Case("prints_now_and_then.sh", {"error": error("FATAL", LogFiles="app.log")}, staging="old_log"),
    ),
    Row(
        "A process whose /proc files are denied",
        Case("waits_then_works.py 0 undumpable", {"any": EVERY_RULE}),
        Case("denied_download.py", {"any": {**STALL, **LOOP}}, unknown=True),
        Case("denied_download.py", {"any": {**STALL, **SYSCALL, **LOOP}}),
    ),
]
