"""Builds small native programs, and reads the stacks of a test's job without the hook."""

import subprocess

from condor_watchdog.linux.procfs import Proc
from condor_watchdog.probes.stacks.probe import read_stacks

# A chain of calls that no compiler folds, and a frame of some size in each.
CHAIN = r"""
#include <stdio.h>
#include <unistd.h>
#define KEPT __attribute__((noinline, noclone))
KEPT int exchange_halo(int count) { volatile char cells[40]; cells[0] = count; pause(); return cells[0]; }
KEPT int advance(int count) { volatile char cells[SIZE]; cells[0] = count; return exchange_halo(count) + cells[0]; }
int main(int count, char **words) { puts("there"); fflush(stdout); return advance(count) + !words; }
"""


def build(path, source, *flags, compiler="cc"):
    file = path.with_suffix(".c" if compiler == "cc" else ".cpp")
    file.write_text(source)
    subprocess.run([compiler, file, "-pthread", "-o", path, *flags], check=True)
    return path


def stacks_of(pid, proc=None):
    proc = proc or Proc()
    *_, process = read_stacks(proc, {pid: sorted(proc.numbers(f"{pid}/task"))}, 60)
    return process


def own_functions(stack):
    return [frame.function for frame in stack.frames() if frame.origin == "own"]
