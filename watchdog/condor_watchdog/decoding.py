"""The one place where bytes of an unknown encoding become text."""

from __future__ import annotations

_NARROW = ["utf_8", "cp1252", "latin_1"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be"]  # among our inputs, only these have NUL bytes
_ANY_MESS = 100.0  # patterns and progress bars look like noise to the library


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or Windows-1252, with or without a byte-order mark. What is no text comes back empty."""
    if data.isascii() and b"\0" not in data:
        return data.decode()  # an unwatched job reads the site file too, and cannot afford the import
    try:
        from charset_normalizer import from_bytes
    except ImportError:
        return data.decode("utf-8-sig", errors="replace")  # the one-file release has no libraries

    encodings = _WIDE if b"\0" in data else _NARROW
    readings = from_bytes(data, threshold=_ANY_MESS, cp_isolation=encodings, preemptive_behaviour=False)
    # They come likeliest first, by their letters. But what is valid UTF-8 is so by no chance.
    return str(max(readings, key=lambda reading: reading.encoding == "utf_8", default=""))


def lines_of(data: bytes) -> list[str]:
    """Of a file as editors save it, with any line ends. ValueError where it is no text."""
    text = decode(data).lstrip("\ufeff").rstrip("\x1a")
    if "\0" in text or (b"\0" in data and not text):
        raise ValueError("it is not text")
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
