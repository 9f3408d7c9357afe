"""ClassAd text in the old syntax that the starter writes, one attribute a line.

Literals are read here. Anything else goes to `classad2`, whose import costs as much as a whole tick.
"""

from __future__ import annotations

from .. import limits

_WORDS = {"true": True, "false": False, "undefined": None}
_MARKS_OF_A_JOB = ("globaljobid", "clusterid", "jobstatus", "jobpid")


class Ad:
    """Attributes by name, in any letter case."""

    def __init__(self) -> None:
        self._attributes: dict[str, tuple[str, str]] = {}

    @classmethod
    def parse(cls, data: bytes) -> Ad:
        """Returns the ad. A line that is no attribute is skipped: HTCondor prints a string's newline as it is."""
        if data.count(b"\n") > limits.AD_LINES:
            raise ValueError(f"it has more than {limits.AD_LINES} lines")
        ad = cls()
        for line in data.decode(errors="surrogateescape").removeprefix("\ufeff").split("\n"):
            name, equals, text = line.partition("=")
            if equals and is_name(name.strip()):
                ad.set(name.strip(), text.strip())
        return ad

    def set(self, name: str, text: str) -> None:
        self._attributes[name.lower()] = (name, text)

    def to_text(self) -> bytes:
        lines = "".join(f"{name} = {text}\n" for name, text in self._attributes.values())
        return lines.encode(errors="surrogateescape")

    def is_job(self) -> bool:
        if "mytype" in self._attributes:
            return self._attributes["mytype"][1].lower() == '"job"'
        return any(name in self._attributes for name in _MARKS_OF_A_JOB)

    def names(self, prefix: str = "") -> list[str]:
        """Returns the names that start with the prefix and are set."""
        prefix = prefix.lower()
        return [name for key, (name, _) in self._attributes.items() if key.startswith(prefix) and self.text(key)]

    def text(self, name: str) -> str | None:
        """Returns the expression as written, or None where it is absent or the literal `undefined`."""
        found = self._attributes.get(name.lower())
        return None if found is None or found[1].lower() == "undefined" else found[1]

    def evaluate(self, text: str) -> object:
        """Returns the value of an expression in this ad; None for undefined. Raises ValueError where it has none."""
        try:
            return literal(text)
        except ValueError:
            pass
        try:
            from . import expressions
        except ImportError:
            raise ValueError("is no literal, and needs the Python library classad2, which is missing here") from None

        return expressions.evaluate(text, self._attributes)

    def _value(self, name: str) -> object:
        try:
            return self.evaluate(self.text(name) or "undefined")
        except ValueError:
            return None

    def string(self, name: str) -> str:
        value = self._value(name)
        return value if isinstance(value, str) and "\0" not in value else ""

    def integer(self, name: str) -> int:
        value = self._value(name)
        return int(value) if isinstance(value, (int, float)) and abs(value) < 2**63 else 0

    def flag(self, name: str) -> bool:
        value = self._value(name)
        return isinstance(value, (int, float)) and bool(value)


def is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier()


def literal(text: str) -> object:
    """Returns the value of a string, number, boolean or `undefined`. Raises ValueError for any other expression."""
    if len(text) > 1 and text[0] == text[-1] == '"':
        # In old syntax a backslash stands for itself, except before a quote that is not the closing one.
        body = text[1:-1]
        if body.count('"') == body.count('\\"'):
            return body.replace('\\"', '"')
    elif text.lower() in _WORDS:
        return _WORDS[text.lower()]
    elif text.isascii() and len(text) < 40:
        digits = text.removeprefix("-")
        if digits.isdigit():
            if abs(int(text)) < 2**63:
                return int(text)
        elif digits[:1].isdigit() and "_" not in text and abs(float(text)) < float("inf"):
            return float(text)
    raise ValueError("is no literal")


def lines_of(text: str) -> list[str]:
    """Returns the lines of a file as editors save it, with any line ends. ValueError where it is no text."""
    if "\0" in text:
        raise ValueError("it has NUL bytes, so it is no text, or UTF-16 without a byte-order mark: save it as UTF-8")
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n").split("\n")
