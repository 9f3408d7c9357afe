"""Dataclasses and named tuples on their way to JSON and back. A job can write to what is stored, so all is checked."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from typing import Any, ForwardRef, TypeVar, Union, get_args, get_origin, get_type_hints

T = TypeVar("T")
_Restorer = Callable[[Any], Any]
_LARGEST_NUMBER = 2**65


def to_json(value: object) -> bytes:
    return json.dumps(value, default=vars, separators=(",", ":"), check_circular=False).encode()


def parse_json(data: bytes) -> Any:
    try:
        return json.loads(data)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def restore(kind: type[T], value: object) -> T:
    """Returns a `kind` from parsed JSON. Any other shape is a ValueError, and an absent field takes its default."""
    try:
        restored: T = _reader(kind)(value)  # type: ignore[arg-type]
    except TypeError as error:  # a field too few
        raise ValueError(str(error)) from None
    return restored


@cache
def _reader(kind: Any) -> _Restorer:
    origin = get_origin(kind)
    if kind is Any:
        return lambda value: value
    if origin is Union:  # Optional
        read = _reader(get_args(kind)[0])
        return lambda value: None if value is None else read(value)
    if origin is list:
        read = _reader(get_args(kind)[0])
        return lambda value: [read(each) for each in _checked(value, list)]
    if origin is dict:
        read = _reader(get_args(kind)[1])
        return lambda value: {key: read(each) for key, each in _checked(value, dict).items()}
    if kind in (int, float):
        return lambda value: kind(_number(value, kind))
    if issubclass(kind, Enum):
        return kind  # type: ignore[no-any-return]
    if is_dataclass(kind):
        return _record_reader(kind)
    return _row_reader(kind) if issubclass(kind, tuple) else lambda value: _checked(value, kind)


def _field_types(kind: Any) -> dict[str, Any]:
    """Returns the fields' types. Annotations that are text must be compiled first, which takes time."""
    written = {each.name: each.type for each in fields(kind)} if is_dataclass(kind) else kind.__annotations__
    return get_type_hints(kind) if any(isinstance(each, (str, ForwardRef)) for each in written.values()) else written


def _record_reader(kind: Any) -> _Restorer:
    types = _field_types(kind)

    def read(value: Any) -> Any:
        if not _checked(value, dict).keys() <= types.keys():
            raise ValueError(f"{kind.__name__} has no such field")
        return kind(**{name: _reader(types[name])(each) for name, each in value.items()})

    return read


def _row_reader(kind: Any) -> _Restorer:
    types = list(_field_types(kind).values())

    def read(value: Any) -> Any:
        if list(map(type, _checked(value, list))) == types and float not in types:  # as rows by the thousand are
            return tuple.__new__(kind, value)
        if len(value) > len(types):
            raise ValueError(f"{kind.__name__} has too many fields")
        return kind(*(_reader(field)(each) for field, each in zip(types, value)))

    return read


def _number(value: Any, kind: type) -> Any:
    if type(value) not in (int, kind) or not abs(value) < _LARGEST_NUMBER:  # NaN is not smaller either
        raise ValueError(f"no {kind.__name__} where one belongs")
    return value


def _checked(value: Any, kind: type) -> Any:
    if type(value) is not kind:
        raise ValueError(f"{type(value).__name__} in place of {kind.__name__}")
    return value
