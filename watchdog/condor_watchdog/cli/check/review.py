"""What `check` has to say about one kind of job."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...condor.quoting import quote
from ...settings.spec import Setting
from ..submit_file import Description


class Remark(NamedTuple):
    text: str
    correction: tuple[str, ...] = ()  # lines for the submit file


@dataclass
class Review:
    mistakes: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)
    words: list[str] = field(default_factory=list)

    def refuse(self, text: str, *correction: str) -> None:
        self.mistakes.append(Remark(text, correction))

    def warn(self, text: str, *correction: str) -> None:
        self.warnings.append(Remark(text, correction))


def line_for(setting: Setting[Any], text: str, description: Description) -> str:
    """Returns a setting's line, in the form that the file uses."""
    is_plain = setting.name.lower() in map(str.lower, description.plain)
    return f"{setting.name} = {text}" if is_plain else f"+{setting.name} = {quote(text)}"
