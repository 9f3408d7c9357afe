"""Which programs are interpreters, and what a process was started with."""

import os
import re

from .procfs import Proc

# Each interpreter's name, the options after which it runs no script, and the endings of its scripts.
INTERPRETERS = (
    (r"(ba|da|z|k|t?c)?sh", r"-[a-z]*[cs][a-z]*", (".sh", ".bash", ".csh")),
    (r"(python|pypy)[\d.]*t?", r"-[bBdEiIOPqsSuvx]*[cm].*", (".py",)),
    (r"perl[\d.]*", r"-[a-zA-Z0-9]*[eE].*", (".pl",)),
    (r"ruby[\d.]*|lua[\d.]*|php[\d.]*|tclsh[\d.]*", r"-[a-z]*[er]", (".rb", ".lua", ".php", ".tcl")),
    (r"node(js)?", r"-[ep]+|--(eval|print).*", (".js", ".mjs", ".cjs")),
    (r"julia", r"-[eE].*|--(eval|print|worker).*", (".jl",)),
    (r"octave(-cli|-gui)?[\d.-]*", r"--eval.*", (".m",)),
    (r"R", r"-e", (".R", ".r")),
    (r"java", r"-cp|-classpath|--class-path", (".jar", ".java")),
)


def interpreter_of(proc: Proc, pid: int) -> str:
    """Returns the name of the process's executable if that is an interpreter, and else nothing."""
    name = proc.executable(pid)
    return name if any(re.fullmatch(pattern, name) for pattern, _, _ in INTERPRETERS) else ""


def arguments_of(proc: Proc, pid: int) -> list[str]:
    """Returns the command line. Reading it can block, so only helpers call this."""
    return os.fsdecode(proc.read_all(f"{pid}/cmdline")[:16384]).rstrip("\0").split("\0")
