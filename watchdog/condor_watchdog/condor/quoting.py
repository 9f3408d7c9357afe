"""Values as ClassAd text. Whatever a job wrote comes out as one string that fits a chirp update."""

from __future__ import annotations

from .. import limits
from ..text import ELLIPSIS, clean

_WITHOUT_LAST_BLANK = 'substr("{} ",0,-1)'


class Expression(str):
    """ClassAd text of our own making, which is not to be quoted."""


def quote(text: str) -> str:
    """Returns a string in the old syntax, neither cleaned nor cut: for settings, which must stay as they were given."""
    return '"' + text.replace('"', '\\"') + '"'


def old_syntax(value: object) -> str:
    """Returns the text for stdout and immediate updates, where a backslash stands for itself."""
    if type(value) is str:
        return quote(fit(value))
    if value is None:
        return "undefined"
    return str(value).lower() if isinstance(value, bool) else str(value)


def new_syntax(value: object) -> str:
    """Returns the text for delayed updates, where a backslash escapes."""
    if type(value) is str:
        return '"' + _escape(fit(value)) + '"'
    return old_syntax(value)


def nestable(value: object) -> object:
    """Returns the same value, in a form that survives inside a nested ad of the old syntax.

    There a final backslash escapes the closing quote. The ad cannot be parsed, the shadow dies, and the job restarts.
    """
    if type(value) is not str or not fit(value).endswith("\\"):
        return value
    text = fit(value, limits.VALUE_BYTES - len(_WITHOUT_LAST_BLANK.format("")))
    return Expression(_WITHOUT_LAST_BLANK.format(_escape(text)))


def _escape(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')


def size(text: str) -> int:
    """Returns the bytes that clean text takes between its quotes, in the longer of the two syntaxes."""
    return len(text.encode()) + text.count("\\") + text.count('"')


def fit(text: str, room: int = limits.VALUE_BYTES - 2) -> str:
    text = clean(text)
    if size(text) <= room:
        return text
    room -= len(ELLIPSIS)
    end = 0
    while (room := room - size(text[end])) >= 0:
        end += 1
    return text[:end] + ELLIPSIS
