"""Follows the values that a progress pattern captures, where several counters may stand side by side."""

from __future__ import annotations

import re
from zlib import crc32

from ... import limits
from ...masking import MASK, mask_value
from ...settings.patterns import Capture

_VALUE_CHARACTERS = 1000
_LABEL_BYTES = 300
# A clock time in a label says nothing of whose counter follows, nor does a bar, which fills again in each epoch.
_NO_PART_OF_A_LABEL = (
    rb"(?s)\d{2,4}[-/]\d\d[-/]\d{2,4}|\d+(?::\d\d){1,2}(?:[.,]\d+)?|\b\d{10}(?:\.\d+|\d{3})?\b"
    rb"|[\d.]+ ?%|\|(?:[ #\d]|\xe2\x96.)+\||\[[ =>#.-]+\]|\xe2[\x94\x95].| +"
)


class Counters:
    def __init__(self, latest: dict[str, str], by_label: dict[str, int]) -> None:
        """Both are kept up to date: each log's latest value, and a digest of each counter's. The newest come last."""
        self._latest = latest
        self._by_label = by_label

    def moves(self, log: str, capture: Capture) -> bool:
        """Whether it differs from its counter's last value; or, where its label is new, from the log's last."""
        value = public_value(capture)
        label = re.sub(_NO_PART_OF_A_LABEL, b"", capture.before[-_LABEL_BYTES:])
        key, digest = f"{crc32(label, crc32(log.encode(errors='replace'))):x}", crc32(_value_of(capture).encode())
        own, previous = self._by_label.pop(key, None), self._latest.pop(log, None)
        self._by_label[key], self._latest[log] = digest, value
        if len(self._by_label) > limits.COUNTERS:
            del self._by_label[next(iter(self._by_label))]
        return (value != previous or MASK in value) if own is None else digest != own


def _value_of(capture: Capture) -> str:
    return capture.value.decode(errors="replace")[:_VALUE_CHARACTERS]


def public_value(capture: Capture) -> str:
    """A number is the count that the user has asked for, also after a word such as `token`."""
    value = _value_of(capture)
    is_number = value.strip().replace(".", "", 1).isdecimal()
    return value if is_number else mask_value(value, capture.before.decode(errors="replace"))
