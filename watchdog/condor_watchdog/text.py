"""Text for people: decoded, made safe, cut short, and durations spelled out."""

from __future__ import annotations

import re

from . import limits
from .masking import mask_secrets

ELLIPSIS = "..."


def clean(text: str) -> str:
    """Returns valid Unicode on one line, with no control character."""
    if not text.isprintable():
        text = "".join(map(_printable, decode_surrogates(text)))
    # At the next match the schedd expands $$(...) in any attribute, and holds the job if it cannot.
    return text.replace("$$(", "$ $(") if "$$(" in text else text


def decode(data: bytes) -> str:
    """Returns the text of UTF-8, Windows-1252, or UTF-16 with a byte-order mark. ValueError where that is broken."""
    import ftfy  # this takes as long as a whole tick, and few ticks need it

    return ftfy.guess_bytes(data)[0]


def decode_surrogates(text: str) -> str:
    """Returns letters for the bytes that are no UTF-8, which names and strings from an ad keep as surrogates."""
    if text.isascii():
        return text
    # The blank keeps the start of a run from passing for a byte-order mark.
    return re.sub("[\udc80-\udcff]+", lambda run: decode(b" " + run[0].encode(errors="surrogateescape"))[1:], text)


def _printable(character: str) -> str:
    if character.isprintable():
        return character
    return " " if character in "\t\n\xa0" else ""


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: max(0, length - len(ELLIPSIS))] + ELLIPSIS


def shorten_path(path: str, length: int = 200) -> str:
    """Returns the path masked, and cut from the front, since its end tells more."""
    path = mask_secrets(path)  # a download may be named after its URL
    return path if len(path) <= length else ELLIPSIS + path[len(ELLIPSIS) - length :]


def listing(names: list[str], most: int = 3) -> str:
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def duration(seconds: float) -> str:
    """Returns the time as a setting would give it: 90 is `1m30s`."""
    minutes, rest = divmod(round(seconds, 2), 60)
    hours, minutes = divmod(int(minutes), 60)
    days, hours = divmod(hours, 24)
    parts = zip((days, hours, minutes, round(rest, 2)), "dhms")
    return "".join(f"{count:g}{unit}" for count, unit in parts if count) or "0s"


def rounded_duration(seconds: float) -> str:
    step = 60 if seconds >= 600 else 1
    return duration(max(0, round(seconds / step)) * step)


def elapsed(seconds: float, timeout: float) -> str:
    """Returns `for 31m (timeout 30m)`, with no more digits than tell."""
    step = 60 if seconds >= 600 else 1
    return f"for {duration(max(seconds // step * step, timeout))} (timeout {duration(timeout)})"


def snake_case(name: str) -> str:
    return "".join("_" + letter.lower() if letter.isupper() else letter for letter in name).lstrip("_")


def error_text(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return f"it needs more than the {limits.MEMORY_BYTES // limits.MIB} MB of memory that a tick may use"
    return (error.strerror if isinstance(error, OSError) else None) or str(error) or type(error).__name__
