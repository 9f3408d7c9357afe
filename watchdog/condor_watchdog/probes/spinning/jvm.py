"""A JVM's collector threads, by the names that HotSpot gives them."""

from __future__ import annotations

import re

from ...linux.proc import Denied, Gone, Proc, Stat

# The serial collector runs in `VM Thread`. The kernel keeps 15 characters of a name.
_COLLECTOR = re.compile(
    r"VM Thread$|(Par)?GC Thread#|GC task thread#|Gang worker#|G1 (Conc|Main Marker|Refine|Marker)|CMS (Main )?Thread"
    r"|[ZX](Worker|Driver)|Shenandoah "
)


def find_collectors(proc: Proc, pid: int) -> list[int]:
    return [thread.pid for thread in threads_of(proc, pid) if _COLLECTOR.match(thread.name)]


def threads_of(proc: Proc, pid: int) -> list[Stat]:
    threads = []
    for tid in proc.numbers(f"{pid}/task"):
        try:
            threads.append(proc.stat(pid, tid))
        except (Gone, Denied):
            continue
    return threads
