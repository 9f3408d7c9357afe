"""The hook's process: its descriptors and deadline, the site's own hook, and the short way out for an unwatched job."""

from __future__ import annotations

import _signal  # `signal` would import `enum`
import gc
import os
import sys

from . import limits
from .condor.ad import Ad
from .condor.site import Site, is_watched, read_site, site_path
from .linux.pipes import pipe_with
from .tick import deadline

_NAME = b"/condor_watchdog_hook"


def main() -> int:
    stdout = open_standard_descriptors()
    _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
    deadline.arm()
    gc.disable()  # a tick ends before it has garbage worth collecting
    try:
        data = _read_stdin()
    except OSError as error:
        return _refuse(f"stdin cannot be read: {error.strerror or error}")
    if len(data) > limits.AD_BYTES:
        return _refuse(f"stdin is larger than {limits.AD_BYTES} bytes, which no job ad is")
    try:
        ad = Ad.parse(data)
    except ValueError as why:
        return _refuse(f"stdin is no job ad: {why}")
    if not ad.is_job():
        return _refuse("stdin is no job ad; HTCondor runs this command, and condor_watchdog is the one for people")
    end_stopped_ticks(ad.integer("JobPid"))
    next_hook = 0
    try:
        site = read_site(site_path(), ad)
        next_hook = _start_next_hook(site, data)
        if is_watched(ad, site):
            from .tick.from_hook import watch

            watch(ad, site, stdout)
    except (Exception, deadline.Overdue) as error:
        _complain(f"{type(error).__name__}: {error!a}")
    if next_hook:  # the starter kills whatever we leave behind
        deadline.exit_at_deadline()
        os.waitpid(next_hook, 0)
    gc.freeze()  # Python collects at its exit all the same
    return 0


def end_stopped_ticks(job: int) -> None:
    """Kills our earlier ticks that the job has stopped. They are outside its cgroup, and the starter ends none."""
    starter = os.getppid()
    for pid in map(int, _read(f"/proc/{starter}/task/{starter}/children").split()):
        is_stopped = pid != job and _read(f"/proc/{pid}/stat").rpartition(b") ")[2].startswith(b"T")
        if is_stopped and any(it.endswith(_NAME) for it in _read(f"/proc/{pid}/cmdline").split(b"\0")[1:3]):
            _kill_with_helpers(pid)


def _kill_with_helpers(pid: int) -> None:
    helpers = _read(f"/proc/{pid}/task/{pid}/children").split()
    try:
        os.kill(pid, _signal.SIGKILL)
    except OSError:
        return
    for helper in helpers:
        _kill_with_helpers(int(helper))


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return b""


def open_standard_descriptors() -> int | None:
    """The starter closes 1 and 2, so a file that we open would become stdout. Returns stdout's, if there is one."""
    stdout: int | None = 1
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        stdout = None if descriptor == 1 else stdout
    os.close(descriptor)
    return None if sys.stdout is None else stdout


def _read_stdin() -> bytes:
    if os.isatty(0):
        return b""
    chunks, size = [], 0
    try:
        while size <= limits.AD_BYTES and (chunk := os.read(0, 1 << 16)):
            chunks.append(chunk)
            size += len(chunk)
    except deadline.Overdue:
        raise OSError("it does not end") from None
    return b"".join(chunks)


def _start_next_hook(site: Site, data: bytes) -> int:
    if not site.next_hook:
        return 0
    try:
        return start_next_hook(site.next_hook, data)
    except (OSError, ValueError) as error:
        site.mistakes.append(f"{site.place('NextHook')}: NextHook cannot be run: {error}")
        return 0


def _complain(message: str) -> None:
    try:
        os.write(2, f"condor_watchdog_hook: {message}\n".encode())
    except OSError:
        pass


def _refuse(message: str) -> int:
    _complain(message)
    return 2


def start_next_hook(path: str, ad_text: bytes) -> int:
    """Starts the site's hook as the starter would, with the ad, our environment and no output. Returns its pid."""
    if os.path.basename(os.path.realpath(path)) == "condor_watchdog_hook":
        raise ValueError("it is this hook, which would call itself for ever")
    stdin = pipe_with(ad_text)
    try:
        streams = [(os.POSIX_SPAWN_DUP2, stdin, 0)]
        nowhere = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_WRONLY, 0) for descriptor in (1, 2)]
        ignored_by_python = (_signal.SIGPIPE, _signal.SIGXFSZ)
        return os.posix_spawn(path, [path], os.environ, file_actions=[*streams, *nowhere], setsigdef=ignored_by_python)
    finally:
        os.close(stdin)
