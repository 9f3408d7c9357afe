"""The limit on a tick's memory. A tick runs outside the job's cgroup, so nothing else bounds it."""

from __future__ import annotations

import resource

from .. import limits


def limit_memory(size: int = limits.MEMORY_BYTES) -> None:
    """Children inherit it. It counts what is allocated, and not the files that are mapped."""
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    resource.setrlimit(resource.RLIMIT_DATA, (size if hard == resource.RLIM_INFINITY else min(size, hard), hard))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # C++ aborts when memory runs out


def lift_memory_limit() -> None:
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    resource.setrlimit(resource.RLIMIT_DATA, (hard, hard))
