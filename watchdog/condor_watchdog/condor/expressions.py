"""ClassAd expressions, evaluated by HTCondor's own library.

A few lines of an ad can ask for gigabytes, and the library aborts when memory runs out. So it works in a child.
"""

from __future__ import annotations

import json
import os
import re
import signal
from collections.abc import Mapping
from typing import Any

import classad2

from .. import limits
from ..linux.children import limit_memory
from .no_config import no_config

_FAILURE = getattr(classad2, "ClassAdException", ValueError)  # HTCondor 23.9's own bindings have none

with no_config():  # in HTCondor 24 the first parse imports htcondor2
    classad2.parseOne("A = 1\n", classad2.ParserType.Old)


def _parse_line(name: str, text: str) -> Any:
    """Returns an ad of one attribute, or an empty one. The library would drop all that follows a bad line."""
    try:
        return classad2.parseOne(f"{name} = {text}\n", classad2.ParserType.Old)
    except (ValueError, _FAILURE):
        return classad2.ClassAd()


def _build_ad(text: str, attributes: Mapping[str, tuple[str, str]]) -> Any:
    """Returns an ad of the attributes that the text may refer to, so that a large one costs no other expression."""
    ad, pending, unused = classad2.ClassAd(), [text], dict(attributes)
    while pending:
        words = set(re.findall(r"\w+", pending.pop().lower()))
        for key in list(unused) if "eval" in words else unused.keys() & words:
            name, value = unused.pop(key)
            pending.append(value)
            if name in (line := _parse_line(name, value)):
                ad[name] = line.lookup(name)
    return ad


def parse(text: str) -> Any:
    # Without the brackets the library stops at what it does not understand, and reads 30m as 30.
    line = _parse_line("Value", f"({text})")
    if "Value" not in line or "\0" in text:
        raise ValueError("is no ClassAd expression: text needs double quotes")
    return line.lookup("Value")


def evaluate(text: str, attributes: Mapping[str, tuple[str, str]]) -> object:
    """Returns the value in an ad that has these names and texts, by lower-case name.

    Raises ValueError that says why there is none.
    """
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            limit_memory()
            signal.signal(signal.SIGPROF, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_PROF, limits.EXPRESSION_SECONDS)
            os.closerange(2, 3)  # the library prints as it aborts
            with open(writing, "w", encoding="ascii") as pipe:
                pipe.write(json.dumps(_answer(text, attributes), default=lambda _: {})[: limits.AD_BYTES])
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as answer:
        data = answer.read()
    os.waitpid(child, 0)
    try:
        value, failure = json.loads(data)
    except (ValueError, RecursionError):
        most = f"{limits.MEMORY_BYTES // limits.MIB} MB or {limits.EXPRESSION_SECONDS} s"
        raise ValueError(f"is too large: an expression may take at most {most}") from None
    if failure:
        raise ValueError(failure)
    return value


def _answer(text: str, attributes: Mapping[str, tuple[str, str]]) -> tuple[object, str]:
    try:
        return _plain(parse(text), _build_ad(text, attributes)), ""
    except ValueError as why:
        return None, str(why)


def _plain(value: Any, ad: Any) -> object:
    if isinstance(value, classad2.ExprTree):
        try:
            value = value.eval(ad)
        except (RuntimeError, OverflowError, UnicodeError, _FAILURE):
            value = classad2.Value.Error
    if value is classad2.Value.Error:
        raise ValueError("evaluates to error; text needs double quotes")
    if value is classad2.Value.Undefined:
        return None
    return [_plain(item, ad) for item in value] if isinstance(value, list) else value
