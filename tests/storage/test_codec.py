"""Shapes that no rule stores yet, but that the next one may."""

from dataclasses import dataclass

import pytest

from condor_watchdog.rules.base import Clock
from condor_watchdog.storage.codec import parse_json, restore, to_json


@dataclass
class Counted(Clock):
    count: int = 0


@dataclass
class Quoted(Clock):
    count: "int" = 0


@dataclass
class Extended(Quoted):
    name: str = ""


@pytest.mark.parametrize("kind", [Counted, Quoted, Extended])
def test_inherited_fields_are_restored_and_checked(kind):
    stored = parse_json(to_json(kind(seconds=90.5, count=3)))
    restored = restore(kind, stored)
    assert (type(restored), restored.seconds, restored.count) == (kind, 90.5, 3)
    with pytest.raises(ValueError, match="no float"):
        restore(kind, {**stored, "seconds": "90"})


@dataclass
class Renamed(Clock):
    pass


def test_class_that_adds_no_field_is_restored():
    assert restore(Renamed, {"seconds": 90.5}) == Renamed(seconds=90.5)
