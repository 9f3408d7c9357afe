"""What a stack says that its thread is doing."""

from __future__ import annotations

import re
from itertools import takewhile

from .model import OWN, Frame, Stack

# Not compiled here, since a healthy job that falls still loads this module and needs none of them.
_MPI_FUNCTION = r"(?i)(?:p?mpi|ompi_mpi|MPIR)_([a-z]\w*?)(?:_f08\w*|_f|_impl|_c|_*)"
_COORDINATING = (
    r"/(threading|queue|subprocess)\.py$|/(multiprocessing|concurrent|asyncio|joblib|loky|dask|ray|mpire|billiard)/"
    r"|-packages/distributed/|/torch/utils/data/"
)
_JOINING = r"pthread_(clock|timed)?join|__pthread_(clock)?join|std::thread::join|GOMP_(parallel|barrier)"
_AWAITING = r"_*pthread_cond_|std::condition_variable|std::__atomic_futex"
_POOL = r"/(pool|_parallel_backends)\.py$|/concurrent/futures/|/(joblib|loky|dask|distributed|ray|_utils)/"
_STARTER = r"/(threading|process)\.py$"
_LOCKING = r"/(filelock|fasteners|portalocker|lockfile|locket|flufl/lock)/"
_INTERPRETERS_OWN = r"(lib(c|pthread)[.-]|ld-musl|(lib)?python\d|python$|_[a-z]+\.cpython-)"
_MONITOR = ("ObjectMonitor::enter", "ObjectMonitor::EnterI", "ObjectMonitor::enter_internal")
_JVM_THREADS = ("Reference Handl", "Finalizer", "Common-Cleaner", "process reaper", "main")


def mpi_call(stack: Stack) -> str:
    """Returns the call that the program made, which is the outermost, by its name in C."""
    for frame in reversed(stack.native):
        if frame.origin != OWN and (found := re.fullmatch(_MPI_FUNCTION, frame.function)):
            return f"MPI_{found[1].capitalize()}"
    return ""


def waits_for_others(stack: Stack) -> bool:
    """Returns whether the job's code has asked a pool, a queue, a condition or a thread for a result."""
    if stack.python:
        return any(re.search(_COORDINATING, frame.source) for frame in _called(stack.python))
    return joins(stack) or any(re.match(_AWAITING, frame.function) for frame in _called(stack.native))


def joins(stack: Stack) -> bool:
    if stack.python:
        return any(frame.function == "join" for frame in _called(stack.python))
    return any(re.match(_JOINING, frame.function) for frame in _called(stack.native))


def runs_a_task(stack: Stack) -> bool:
    """Returns whether a pool has called the job's code."""
    return any(re.search(_POOL, frame.source) for frame in _callers(stack.python))


def is_pool_worker(stack: Stack) -> bool:
    """Returns whether the thread takes tasks from one of Python's own pools. A task may have none of the job's code."""
    workers = (frame for frame in stack.python if frame.function in ("_worker", "worker", "_process_worker"))
    return any(re.search(r"/multiprocessing/pool\.py$|/concurrent/futures/|/loky/", frame.source) for frame in workers)


def runs_a_command(stack: Stack) -> bool:
    return any(frame.source.endswith("/subprocess.py") for frame in _called(stack.python))


def tries_a_lock(stack: Stack) -> bool:
    """Returns whether the job's code has called a package that polls for a file's lock."""
    return any(re.search(_LOCKING, frame.source) for frame in _called(stack.python))


def waits_in_a_library(stack: Stack) -> bool:
    """Returns whether compiled code has made the call, and not Python for one of its own locks."""
    names = (frame.binary.rpartition("/")[2] for frame in stack.before_interpreter())
    return any(name and not re.match(_INTERPRETERS_OWN, name) for name in names)


def was_started(stack: Stack) -> bool:
    """Returns whether the job's code runs as the target of a `Thread` or a `Process`."""
    return any(re.search(_STARTER, frame.source) for frame in _callers(stack.python))


def is_on_monitor(stack: Stack) -> bool:
    return any(frame.function in _MONITOR for frame in stack.native)


def sleeps_in_java(stack: Stack) -> bool:
    return any(it.function.startswith(("JVM_Sleep", "Thread.sleep", "JavaThread::sleep")) for it in stack.frames())


def joins_in_java(stack: Stack) -> bool:
    """Returns whether the job's code waits for another thread's end or result."""
    return any(re.search(r"\.(join|get|await\w*|invoke\w*|take)$", frame.function) for frame in _called(stack.java))


def awaits_jvm_end(stack: Stack) -> bool:
    """Returns whether the thread is where the one goes that ran `main`."""
    return any(frame.function in ("jni_DestroyJavaVM", "Threads::destroy_vm") for frame in stack.native)


def runs_java(stack: Stack, name: str) -> bool:
    """Returns whether the thread runs Java code. The JVM's own are native to their start, but for a few."""
    return bool(stack.native) and not stack.native[-1].binary.startswith("/") and name not in _JVM_THREADS


def _called(frames: list[Frame]) -> list[Frame]:
    return list(takewhile(lambda frame: frame.origin != OWN, frames))


def _callers(frames: list[Frame]) -> list[Frame]:
    return [frame for frame in frames[len(_called(frames)) :] if frame.origin != OWN]
