"""The types of value that a setting can have."""

from __future__ import annotations

from ..text import duration, listing
from . import paths, values
from .patterns import Pattern
from .spec import Kind

FLAG = Kind(values.flag, False, "true|false", example="true", is_number=True)
TIMEOUT = Kind(values.timeout, 0.0, "TIME", duration, is_number=True)
DURATION = Kind(values.duration, 0.0, "TIME", duration, is_number=True)
CORES = Kind(values.cores, 0.0, "CORES", example="0.05", is_number=True)
COUNT = Kind(values.count, 0, "COUNT", example="0", is_number=True)
PATH = Kind(paths.path, "", "PATH")
PATHS: Kind[list[str]] = Kind(paths.paths, [], "PATHS", lambda names: listing(names, 10))
PATTERN: Kind[Pattern | None] = Kind(Pattern, None, "PATTERN", lambda pattern: f'"{pattern.source}"')


def one_of(*choices: str) -> Kind[str]:
    """Returns the kind for a choice of words, of which the first is the default."""
    return Kind(lambda value: values.one_of(value, *choices), choices[0], "|".join(choices), example=f'"{choices[1]}"')
