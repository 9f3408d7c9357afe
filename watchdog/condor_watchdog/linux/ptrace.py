"""Records a few system calls of one thread, in such a way that the tracer may die at any moment.

- PTRACE_SEIZE sends no SIGSTOP, so a dead tracer leaves nothing stopped.
- TRACESYSGOOD makes a call's stop no real signal, so a dead tracer leaves no SIGTRAP behind.
- WNOWAIT leaves a signal with the thread, which gets it even if we die before handing it on.
- A detach at a call's entry would make the call fail with EINTR, so we leave at an exit, and trace nothing on
  a kernel that cannot tell the two apart.
"""

from __future__ import annotations

import ctypes
import os
import signal
import struct
import time

from ptrace import PtraceError
from ptrace.binding.func import PTRACE_DETACH, PTRACE_O_TRACESYSGOOD, PTRACE_SYSCALL, PTRACE_TRACEME, ptrace
from ptrace.syscall import SYSCALL_NAMES, SYSCALL_PROTOTYPES

from .procfs import Denied
from .syscalls import Decoder, TracedCall

# python-ptrace has no names for these.
_SEIZE, _INTERRUPT, _GET_SYSCALL_INFO = 0x4206, 0x4207, 0x420E
_EVENT_STOP = 128
_ALL_THREADS = 0x40000000
_ENTRY, _EXIT = 1, 2
_CALL_STOP = signal.SIGTRAP | 0x80
_DENIED = "the kernel denies tracing (Yama, a debugger, or a process that is not dumpable)"


def tells_entry_from_exit() -> bool:
    """Returns whether a child of ours shows that the kernel tells which end of a call a stop is, as from 5.3 on."""
    if (child := os.fork()) == 0:
        try:
            ptrace(PTRACE_TRACEME)
            os.kill(os.getpid(), signal.SIGSTOP)
        finally:
            os._exit(0)
    if not os.WIFSTOPPED(os.waitpid(child, 0)[1]):
        raise Denied(_DENIED)
    try:
        _call_info(child)
    except PtraceError:
        return False
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    return True


def record_calls(pid: int, tid: int, count: int, deadline: float, decoder: Decoder) -> list[TracedCall]:
    """Returns `count` calls, or fewer if the thread stops, ends or is slow. The caller must then exit, to detach."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    try:
        ptrace(_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD)
    except PtraceError:
        raise Denied(_DENIED) from None
    calls: list[TracedCall] = []
    entered = None
    try:
        ptrace(_INTERRUPT, tid)
        while (status := _next_stop(tid, deadline)) is not None:
            pass_on = 0
            if status == _CALL_STOP:
                stop, values = _call_info(tid)
                if stop == _ENTRY:
                    entered = _decode(pid, values[0], values[1:], decoder)
                else:
                    if entered:
                        calls.append(entered._replace(result=(values[0] + 2**63) % 2**64 - 2**63))
                    if len(calls) >= count or stop != _EXIT:
                        ptrace(PTRACE_DETACH, tid)
                        break
            elif status >> 8 != _EVENT_STOP:
                pass_on = status
            elif status & 0xFF != signal.SIGTRAP:  # the job is being suspended; detached, it stays so
                ptrace(PTRACE_DETACH, tid)
                break
            ptrace(PTRACE_SYSCALL, tid, 0, pass_on)
    except (PtraceError, ChildProcessError):
        pass  # the thread has ended
    return calls


def _next_stop(tid: int, deadline: float) -> int | None:
    while (left := deadline - time.monotonic()) > 0:
        event = os.waitid(os.P_PID, tid, os.WSTOPPED | os.WEXITED | os.WNOWAIT | os.WNOHANG | _ALL_THREADS)
        if event:
            return event.si_status if event.si_code == os.CLD_TRAPPED else None
        signal.sigtimedwait([signal.SIGCHLD], left)
    return None


def _call_info(tid: int) -> tuple[int, list[int]]:
    """Returns the kind of stop; then the number and arguments at an entry, the result at an exit."""
    info = ctypes.create_string_buffer(88)
    ptrace(_GET_SYSCALL_INFO, tid, len(info), ctypes.addressof(info))
    stop, *values = struct.unpack_from("B23x7Q", info)
    return stop, values


def _decode(pid: int, number: int, arguments: list[int], decoder: Decoder) -> TracedCall:
    name = SYSCALL_NAMES.get(number, f"syscall_{number}")
    line = decoder.decode(pid, name, arguments).line
    if line.endswith("()"):  # not in our own table: show the arguments that are plain numbers
        _, parameters = SYSCALL_PROTOTYPES.get(name, ("", ()))
        numbers = [str(value) for (kind, _), value in zip(parameters, arguments) if "*" not in kind]
        line = f"{name}({', '.join(numbers)})"
    return TracedCall(name, line, 0)
