"""Python's frames, from py-spy. With `--nonblocking` it only reads memory, and neither stops nor traces the process."""

from __future__ import annotations

import json
import os
import re
import stat
import subprocess
import sysconfig
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ... import limits
from ...linux.address_space import Mapping, mapping_at
from ...linux.execute_only import execute_only_copy, is_dumpable
from ...linux.procfs import Proc, inner_id
from ..files.view import View
from ..helper import keep_alive
from . import origin
from .model import INHERITED, OWN, Frame, ProcessStacks

_INTERPRETER = re.compile(r"(lib)?python\d[\d.]*[a-z]?(\.so.*)?|python|platform-python.*")
_WORKFLOW = r"(?i)(snakefile[^/]*|\.smk|\.rules|\.snake)(?<!\.py)$"
_MOST_FRAMES = 100
_TRIES = 3  # a busy process can change under py-spy's hands
NAMELESS = "<dynamic-code>"
_MOST_SCRIPTS = 5
_SCRIPT_BYTES = 1 << 20


class PythonThread(NamedTuple):
    tid: int  # in the process's own pid namespace; 0 where that is not known
    handle: int  # its pthread_t
    name: str
    frames: list[Frame]


def is_python(mappings: list[Mapping]) -> bool:
    return any(each.is_code() and _INTERPRETER.fullmatch(each.file_name()) for each in mappings)


def find_py_spy() -> str:
    """Returns where pip has put it: beside our package with `--target`, or under the same prefix. Never from PATH."""
    packages = Path(__file__).parents[3]
    folders = [packages / "bin", *(prefix / "bin" for prefix in list(packages.parents)[2:3])]
    programs = (os.path.join(folder, "py-spy") for folder in [*folders, Path(sysconfig.get_path("scripts"))])
    return next((program for program in programs if os.access(program, os.X_OK)), "")


@cache
def _closed(py_spy: str) -> tuple[str, list[int]]:
    """Returns the path to run, and the descriptors that it needs.

    A job that could write to py-spy's memory would have its own code run outside its limits.
    """
    if not os.access(py_spy, os.R_OK):
        return py_spy, []
    if (copy := execute_only_copy(py_spy, ["/dev/shm", "/tmp", "/var/tmp"])) is not None:
        return f"/proc/self/fd/{copy}", [copy]
    if is_dumpable():  # as under `run`, where there is nothing to gain
        return py_spy, []
    raise OSError("py-spy cannot be closed to the job")


def dump(proc: Proc, py_spy: str, pid: int) -> list[PythonThread]:
    """Returns the threads, or none where py-spy cannot read the process. Raises TimeoutError where it hangs."""
    command = [py_spy, "dump", "--nonblocking", "--full-filenames", "--json", "--pid", str(pid)]
    # On a dead mount it may outlive the helper. It shares the helper's lock, so that no second one starts meanwhile.
    locks = [number for number, target in proc.descriptors(os.getpid()).items() if target.endswith("/stacks.lock")]
    deadline = time.monotonic() + limits.PY_SPY_SECONDS
    for _ in range(_TRIES):
        with suppress(OSError, ValueError):
            program, needed = _closed(py_spy)
            child = subprocess.Popen(
                command,
                executable=program,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={},
                pass_fds=locks + needed,
            )
            output = _output(child, deadline)
            if output is None:
                break
            return parse_dump(output)
    if time.monotonic() > deadline:
        raise TimeoutError
    return []


def _output(child: subprocess.Popen[bytes], deadline: float) -> bytes | None:
    while time.monotonic() <= deadline:
        with suppress(subprocess.TimeoutExpired):
            return child.communicate(timeout=0.2)[0]
        keep_alive()
    child.kill()
    return None


def parse_dump(output: bytes) -> list[PythonThread]:
    try:
        return [
            PythonThread(
                int(each["os_thread_id"] or 0),
                int(each["thread_id"]),
                str(each["thread_name"] or ""),
                _frames([(str(f["name"]), str(f["filename"]), int(f["line"])) for f in each["frames"][:_MOST_FRAMES]]),
            )
            for each in json.loads(output.decode(errors="replace"))
        ]
    except (TypeError, LookupError, OverflowError, RecursionError) as error:
        raise ValueError(f"py-spy's answer is malformed: {error}") from None


def _frames(entries: list[tuple[str, str, int]]) -> list[Frame]:
    frames: list[Frame] = []
    inherited = False
    for qualified, source, line in entries:
        function = qualified.rpartition(".")[2]  # as in a traceback, and the same for every release of Python
        whose = INHERITED if inherited else origin.of_python(function, source, line, innermost=not frames)
        # Snakemake translates these into Python, whose lines are not theirs.
        line = 0 if re.search(_WORKFLOW, source) else line
        frames.append(Frame(function[:120], source[-300:], line, "", 0, whose))
        inherited |= function == "_bootstrap" and source.endswith("/process.py")  # multiprocessing and its offshoots
    return frames


def by_tid(
    proc: Proc, pid: int, threads: list[PythonThread], pointers: dict[int, int], mappings: list[Mapping]
) -> dict[int, PythonThread]:
    """Returns which of the kernel's threads each one is. `pointers` has their stack pointers, or 0."""
    ours = {inner_id(proc, pid, tid): tid for tid in pointers}
    by_stack = {mapping_at(mappings, pointer): tid for tid, pointer in pointers.items() if pointer}
    by_stack.pop(None, None)
    matched: dict[int, PythonThread] = {}
    for thread in threads:
        # Before Python 3.11 there is no id, but a thread's handle lies at the top of its stack, unless it is the first.
        is_first = thread.name == "MainThread" or (thread is threads[-1] and not thread.name)
        tid = ours.get(thread.tid) or by_stack.get(mapping_at(mappings, thread.handle)) or (pid if is_first else 0)
        if tid and thread.frames:
            matched.setdefault(tid, thread)
    return matched


def restore_sources(proc: Proc, processes: list[ProcessStacks]) -> list[ProcessStacks]:
    """Such functions come from a script that is running in the job. Returns the processes that have any."""
    frames = ((frame, process.pid) for process in processes for stack in process.stacks for frame in stack.python)
    scripts = {frame.source: pid for frame, pid in frames if frame.origin == OWN and frame.function == "<module>"}

    def restored(frame: Frame) -> Frame:
        if frame.source != NAMELESS:
            return frame
        candidates = list(scripts.items())[:_MOST_SCRIPTS]
        fitting = [name for name, pid in candidates if _defines(_lines(proc, pid, name), frame)]
        return frame._replace(source=fitting[0]) if len(fitting) == 1 else frame

    changed = [each for each in processes if any(f.source == NAMELESS for stack in each.stacks for f in stack.python)]
    for stack in (stack for process in changed for stack in process.stacks):
        stack.python = list(map(restored, stack.python))
    return changed


def _defines(lines: list[str], frame: Frame) -> bool:
    opening = re.compile(rf"\s*(async\s+)?def\s+{re.escape(frame.function)}\b")
    if not 0 < frame.line <= len(lines):
        return False
    if frame.function == "<lambda>":
        return "lambda" in lines[frame.line - 1]
    return any(map(opening.match, lines[: frame.line]))


@cache
def _lines(proc: Proc, pid: int, name: str) -> list[str]:
    with suppress(OSError, ValueError):
        view = View(proc, pid, [])
        path, status = view.resolve(os.path.join(proc.link(f"{pid}/cwd"), name))
        if stat.S_ISREG(status.st_mode):
            with open(view.open(path), errors="replace") as file:
                return file.read(_SCRIPT_BYTES).split("\n")
    return []
