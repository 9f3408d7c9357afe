"""Plain data classes, and their way to JSON and back.

These stand in for `dataclasses` and `typing.NamedTuple`, whose imports would add half to the cost of a tick.
"""

from __future__ import annotations

import json
import sys
from operator import itemgetter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    from typing_extensions import dataclass_transform

    T = TypeVar("T")
else:

    def dataclass_transform():
        return lambda cls: cls


@dataclass_transform()
class Record:
    """A class whose annotations are its fields. Each instance gets its own copy of a default."""

    def __init__(self, *values: Any, **named: Any) -> None:
        cls = type(self)
        named.update(zip(cls.__annotations__, values))
        for name in cls.__annotations__:
            setattr(self, name, named.pop(name) if name in named else _copy(getattr(cls, name)))
        if named:
            raise TypeError(f"{cls.__name__} has no field {next(iter(named))}")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"


@dataclass_transform()
class Row(tuple):  # type: ignore[type-arg]
    """A tuple of ints and strings with named fields, for what comes by the thousand."""

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        for index, name in enumerate(cls.__annotations__):
            setattr(cls, name, property(itemgetter(index)))

    def __new__(cls, *values: Any) -> Any:
        return tuple.__new__(cls, values)


def _copy(default: Any) -> Any:
    if isinstance(default, Record):
        return type(default)(**{name: _copy(value) for name, value in vars(default).items()})
    return default.copy() if isinstance(default, (list, dict)) else default


def to_json(value: object) -> bytes:
    return json.dumps(value, default=vars, separators=(",", ":"), check_circular=False).encode()


def parse_json(data: bytes) -> Any:
    try:
        return json.loads(data)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def restore(kind: type[T], value: object) -> T:
    """Rebuild `kind` from parsed JSON. Any other shape is a ValueError; an absent field takes its default."""
    restored: T = _restore(kind, value)
    return restored


def _restore(kind: Any, value: Any) -> Any:
    found = type(value)
    if kind is float or kind is int:
        if (found is int or found is kind) and abs(value) < 2**65:  # false for NaN too
            return kind(value)
    elif kind is str or kind is bool:
        if found is kind:
            return value
    elif hasattr(kind, "__origin__"):
        item = kind.__args__[-1]
        if found is kind.__origin__ is dict:
            return {key: _restore(item, each) for key, each in value.items()}
        if found is kind.__origin__ is list:
            return _restore_rows(item, value) if Row in item.__mro__ else [_restore(item, each) for each in value]
    elif found is dict and value.keys() <= kind.__annotations__.keys():
        try:
            return kind(**{name: _restore_field(kind, name, each) for name, each in value.items()})
        except AttributeError as missing:
            raise ValueError(str(missing)) from None
    raise ValueError(f"{found.__name__} in place of {kind.__name__}")


def _restore_rows(kind: Any, rows: list[Any]) -> list[Any]:
    types = [int if name == "int" else str for name in kind.__annotations__.values()]
    for index, row in enumerate(rows):
        if type(row) is not list or list(map(type, row)) != types:
            raise ValueError(f"a malformed {kind.__name__}")
        rows[index] = tuple.__new__(kind, row)  # in place, to keep the peak memory down
    return rows


def _restore_field(owner: Any, name: str, value: Any) -> Any:
    annotation = owner.__annotations__[name]  # our own source text, never the data's
    if value is None and annotation.endswith(" | None"):
        return None
    return _restore(eval(annotation.removesuffix(" | None"), vars(sys.modules[owner.__module__])), value)
