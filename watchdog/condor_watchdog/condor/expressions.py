"""ClassAd expressions, evaluated by HTCondor's own library."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import classad2

from .no_config import no_config

_FAILURE = getattr(classad2, "ClassAdException", ValueError)  # HTCondor 23.9's own bindings have none

with no_config():  # in HTCondor 24 the first parse imports htcondor2
    classad2.parseOne("A = 1\n", classad2.ParserType.Old)


def _parse_line(name: str, text: str) -> Any:
    """An ad of one attribute, or an empty one. Line by line, since the library drops all that follows a bad line."""
    try:
        return classad2.parseOne(f"{name} = {text}\n", classad2.ParserType.Old)
    except (ValueError, _FAILURE):
        return classad2.ClassAd()


def build_ad(attributes: Iterable[tuple[str, str]]) -> Any:
    ad = classad2.ClassAd()
    for name, text in attributes:
        line = _parse_line(name, text)
        if name in line:
            ad[name] = line.lookup(name)
    return ad


def parse(text: str) -> Any:
    # Without the brackets the library stops at what it does not understand, and reads 30m as 30.
    line = _parse_line("Value", f"({text})")
    if "Value" not in line or "\0" in text:
        raise ValueError("is no ClassAd expression: text needs double quotes")
    return line.lookup("Value")


def evaluate(text: str, ad: Any) -> object:
    return _plain(parse(text), ad)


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
