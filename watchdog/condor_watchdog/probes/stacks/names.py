"""A native function's name as its author wrote it."""

from __future__ import annotations

import ctypes
import re
from functools import cache

_LONGEST = 120


def readable(aliases: list[str]) -> str:
    name = min(aliases, key=lambda each: (len(each) - len(each.lstrip("_")), len(each), each), default="")
    name = (
        name if name.startswith("runtime.") else re.sub(r"\.(cold|part|isra|constprop|lto_priv|_omp_fn)\b.*", "", name)
    )
    if name.startswith("_Z"):
        name = _without_signature(_demangled(name))
    elif fortran := re.fullmatch(r"__(\w+?)_MOD_(\w+)", name):
        name = f"{fortran[1]}::{fortran[2]}"
    return name[:_LONGEST]


@cache
def _demangled(name: str) -> str:
    """By the machine's C++ runtime, where it has one."""
    try:
        demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    except OSError:
        return name
    demangle.restype = ctypes.c_char_p  # never freed, since the helper soon ends
    text: bytes | None = demangle(name.encode(), None, None, ctypes.byref(ctypes.c_int()))
    return text.decode(errors="replace") if text else name


def _without_signature(name: str) -> str:
    """Less the return type, and the arguments of the function and of templates."""
    name = name.replace("(anonymous namespace)::", "")
    name, operator, symbol = name.rpartition("::operator") if "::operator" in name[-200:] else (name, "", "")
    count = 1
    while count:
        name, count = re.subn(r"<[^<>]*>|\([^()]*\)( const| &+)*|\[abi:\w+\]", "", name)
    if re.search(r"[<(]", name):  # the operator was inside an argument
        name, operator = re.split(r"[<(]", name)[0], ""
    kept = re.match(r"\(\)|[^(]*", symbol)
    return name.strip().rpartition(" ")[2] + (operator + kept[0] if operator and kept else "")
