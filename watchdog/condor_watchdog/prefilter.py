"""Tells that a block of text cannot match a pattern, because it lacks the words that any match contains.

RE2 finds a plain word several times faster than it runs a pattern that starts with anything else, and a single
character is found faster still.
"""

from __future__ import annotations

import re

import re2

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, Union

    # Alternatives, of which one must be met. Each lists its needs: words, and the alternatives of groups.
    Needs = list[list[Union[str, "Needs"]]]

_TOKEN = re.compile(
    r"""\(\?[a-zA-Z-]*\)                        # flags
      | \((?:\?[a-zA-Z-]*:|\?P?<\w+>)?          # the start of a group
      | \[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\] # a class
      | (?:[*+?]|\{\d+,?\d*\})\??               # a repetition
      | \\. | .""",
    re.VERBOSE | re.DOTALL,
)
_TOO_SUBTLE = re.compile(r"\\[pPxQC0-9]|\(\?[a-zA-Z-]*\)[*+?{]")  # long escapes, and a repetition after flags
_LONGEST_PATTERN = 500
_SHORTEST_WORD = 3  # of shorter ones only the characters are looked for
_MOST_ALTERNATIVES = 10


class Prefilter:
    def __init__(self, source: str) -> None:
        """The pattern must be one that RE2 has accepted."""
        plain = len(source) <= _LONGEST_PATTERN and source.count("|") < _MOST_ALTERNATIVES and source.isprintable()
        tokens = _TOKEN.findall(source) if plain and not _TOO_SUBTLE.search(source) else []
        ignores_case = any(token.startswith("(?") and "i" in token for token in tokens)
        self._flags = "(?i)" if ignores_case else ""
        self._needs = _read(token for token in tokens if not (token.startswith("(?") and token.endswith(")")))
        self._searches: dict[str, Any] = {}

    def may_match(self, block: bytes) -> bool:
        return self._meets(self._needs, block)

    def _meets(self, needs: str | Needs, block: bytes) -> bool:
        if not isinstance(needs, str):
            return any(all(self._meets(need, block) for need in alternative) for alternative in needs)
        if not all(self._may_contain(character, block) for character in set(needs)):
            return False
        if len(needs) < _SHORTEST_WORD:
            return True
        if needs not in self._searches:
            self._searches[needs] = re2.compile((self._flags + re2.escape(needs)).encode())
        return self._searches[needs].search(block) is not None

    def _may_contain(self, character: str, block: bytes) -> bool:
        code = character.encode()
        if not self._flags:
            return code in block
        # Unicode has further cases of k and s: the Kelvin sign and the long s.
        return not character.isascii() or character in "kKsS" or code.lower() in block or code.upper() in block


def _read(tokens: Iterator[str]) -> Needs:
    """Up to the end of the group. An empty word stands where anything else may be."""
    alternatives: Needs = [[]]
    for token in tokens:
        atoms = alternatives[-1]
        if token == ")":
            break
        if token == "|":
            alternatives.append([])
        elif token[0] == "(":
            atoms.append(_read(tokens))
        elif token[0] in "*+?" or (token[0] == "{" and len(token) > 1):
            atoms[-1:] = [*atoms[-1:], ""] if token[0] == "+" else [""]
        elif token[0] == "\\":
            atoms.append("" if token[1].isalnum() else token[1])
        else:
            atoms.append("" if token[0] in "[.^${" else token)
    return [_join_words(atoms) for atoms in alternatives]


def _join_words(atoms: list[str | Needs]) -> list[str | Needs]:
    """The longest word first, as the least likely to be there."""
    words = "".join(atom if atom and isinstance(atom, str) else "\n" for atom in atoms).split("\n")
    telling = sorted(filter(None, words), key=len, reverse=True)
    return [*telling, *(atom for atom in atoms if not isinstance(atom, str))]
