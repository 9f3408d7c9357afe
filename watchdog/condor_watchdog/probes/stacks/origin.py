"""Tells the job's own code from standard libraries, installed packages and system libraries."""

from __future__ import annotations

import os
import re

from ...linux.mounts import is_inside
from .model import INHERITED, OWN, PACKAGE, SYSTEM, Frame, ProcessStacks

_PACKAGES = re.compile(r"/(site|dist)-packages/|\.egg/")
_COMMAND = re.compile(r"/bin/[^/.]+$")
_STARTERS = ("click", "rich_click", "typer", "fire", "absl", "cleo", "hydra", "pkg_resources")  # of other tools
_COMMAND_LINES = 35  # what pip or setuptools writes to start a package's command
_STANDARD = re.compile(
    r"(^|/)lib(64)?/(python|pypy)\d[\d.]*t?/|/python\d+\.zip/|^<(?!string>|stdin>|ipython|dynamic-code>)"
)
_DISTRIBUTION = re.compile(r"/(usr/)?(lib|lib64|libexec|bin|sbin)/|/usr/share/|/(nix|gnu)/store/|/snap/|/\.singularity")
_JULIAS_IMAGES = re.compile(r"/lib/julia/|/share/julia/compiled/|/\.julia/(compiled|artifacts)/")
_SITE_SOFTWARE = re.compile(r"/(usr/local|opt|cvmfs)/|.*/(spack|easybuild)/")
_RUNTIME_LIBRARY = re.compile(
    r"(ld|ld-linux.*|ld-musl.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|c\+\+(abi)?|gfortran|ifcore\w*|gomp|i?omp5?|tbb|z|R"
    r"|python[\d.]*\w?|perl|ruby|julia.*|j(vm|ava|li)|nio|net|p?mpi\w*|open-(pal|rte)|pmix?|uc[pstm]|fabric|event\w*"
    r"|cu(da|blas|dnn)\w*|nccl|torch\w*|c10\w*|mkl\w*|(open)?blas\w*|lapack|hdf5\w*|netcdf\w*|curl|ssl|crypto|sqlite3"
    r"|ffi|boost\w*)|mca_\w+)([-.][\w.-]*)?\.so"
)
_RUNTIME_PROGRAM = re.compile(
    r"(python|pypy|perl|ruby|php|lua|tclsh)[\d.]*t?|java|node|R|julia|(ba|da|z|k|t?c)?sh|busybox"
    r"|mpi(run|exec).*|(orte|prte)(d|run|rrun)?|hydra_\w+|starter(-suid)?|apptainer|singularity|condor_\w+"
)
# What templates and static linking put into the job's own program.
_LIBRARY_FUNCTION = re.compile(
    r"_(_|[A-Z]|start$|gfortran|dl_)|(std|boost|tbb|tokio)::|runtime\."
    r"|(pthread|sem|futex|lll|epoll|GOMP|gomp|omp|P?MPI\w*|o(mpi|pal))_"
    r"|(p?(read|write)(64|v)?|f?open(at)?(64)?|f(read|write|gets|flush|lock|cntl(64)?)|get(line|delim|c|char)|lockf"
    r"|(clock_)?nanosleep|u?sleep|pause|p?poll|p?select|wait(pid|id|4)?|system|accept4?|connect|(recv|send)(from|to|msg)?"
    r"|sig(timed)?wait|sigsuspend|sched_yield|syscall|start_thread|clone3?|do_futex_wait|new_do_write|do_system)$"
)


def of_python(function: str, source: str, line: int, innermost: bool) -> str:
    is_command = function == "<module>" and line <= _COMMAND_LINES and not innermost and _COMMAND.search(source)
    if is_command or _PACKAGES.search(source):
        return PACKAGE
    # Libraries start their helpers with one line of `python -c`, and generate code under that name too.
    is_stub = source == "<string>" and line <= 1 and not innermost
    return SYSTEM if is_stub or _STANDARD.search(source) else OWN


def adopt_tools(processes: list[ProcessStacks]) -> list[ProcessStacks]:
    """In a job with no Python of its own, makes the tools that it runs its own code. Returns the changed processes."""
    stacks = [(process, stack) for process in processes for stack in process.stacks]
    if any(frame.origin == OWN for _, stack in stacks for frame in stack.python):
        return []
    tools = set()
    for stack in (stack for process, stack in stacks if process.pid in stack.tids):
        called = (package_of(frame) for frame in reversed(stack.python) if frame.origin != INHERITED)
        tools.add(next((name for name in called if name and name not in _STARTERS), ""))
    changed = {}
    for process, stack in stacks:
        for index, frame in enumerate(stack.python):
            if frame.origin == PACKAGE and package_of(frame) in tools - {""}:
                stack.python[index], changed[process.pid] = frame._replace(origin=OWN), process
    return list(changed.values())


def package_of(frame: Frame) -> str:
    found = re.search(r".*-packages/([^/.]+)", frame.source)
    return found[1] if found else ""


def of_binary(path: str, is_program: bool, root: str, folder: str) -> str:
    """Returns whose code a file is. `root` leads into the process's view, and `folder` is its current one."""
    name = os.path.basename(path)
    if not path.startswith("/") or _RUNTIME_LIBRARY.match(name) or _RUNTIME_PROGRAM.fullmatch(name):
        return SYSTEM
    if _PACKAGES.search(path) or _STANDARD.search(path) or _DISTRIBUTION.match(path) or _JULIAS_IMAGES.search(path):
        return SYSTEM
    if not is_program and _SITE_SOFTWARE.match(path) and not (folder != "/" and is_inside(path, folder)):
        return SYSTEM
    return SYSTEM if os.path.isdir(f"{root}{os.path.dirname(os.path.dirname(path))}/conda-meta") else OWN


def is_library_function(name: str) -> bool:
    return bool(_LIBRARY_FUNCTION.match(name))


def is_library_source(path: str) -> bool:
    """Returns whether the source is a header whose code was inlined."""
    return path.startswith(("/usr/include/", "/usr/lib/", "/rustc/")) or "/include/c++/" in path
