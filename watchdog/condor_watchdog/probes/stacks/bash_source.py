"""Finds a command in the text of a bash script. Where there is any doubt it finds nothing. This does no I/O."""

from __future__ import annotations

import re

_BLANKS = r"(?:[ \t]|\\\n)+"
# Bash prints a command's redirections last and in a form of its own, so only the words before them are looked for.
_REDIRECTION = re.compile(r" (?:\d*|&)[<>](?!\()")
_BEFORE_A_COMMAND = re.compile(r"(?:^|[;|&({)!`]|\b(?:do|then|else|elif|if|while|until|time))\s*$")
_AFTER_A_COMMAND = re.compile(r"(?:[ \t]|\\\n)*(?:$|[\n;|&)`<>#]|\d+[<>])")
_COMMENT = re.compile(r"(?:^|\s)#")


def find_line(script: str, command: str, near: int, function: str) -> int:
    """Returns the command's line, or 0. `near` is bash's own `line_number`."""
    words = _REDIRECTION.split(command)[0].split()
    if not words:
        return 0
    lines, places = script.split("\n"), []
    for found in re.finditer(rf"(?<![\w./-]){_BLANKS.join(map(re.escape, words))}", script):
        before = script[script.rfind("\n", 0, found.start()) + 1 : found.start()]
        is_whole = _AFTER_A_COMMAND.match(script, found.end())
        # One that is not plainly a command, such as one in quotes or behind a redirection, may be the one all the same.
        is_comment = _COMMENT.search(before) and not set("\"'") & set(before)
        if (is_whole or script[found.end()] in "\"'") and not is_comment:
            number = script.count("\n", 0, found.start()) + 1
            places.append((number, bool(is_whole and _BEFORE_A_COMMAND.search(before))))
    if len(places) > 1 and function and function != "source":
        places = [place for place in places if place[0] in _body_of(function, lines)]
    elif len(places) > 1 and _stands_alone(lines, near):
        places = [place for place in places if place[0] == near]
    return places[0][0] if len(places) == 1 and places[0][1] else 0


def _body_of(function: str, lines: list[str]) -> range:
    """Returns the lines of a function that is defined once, and closed at the indentation at which it opens."""
    name = re.escape(function)
    starts = [at for at, line in enumerate(lines) if re.match(rf"\s*(function\s+{name}\b|{name}\s*\(\))", line)]
    if len(starts) != 1:
        return range(0)
    first = lines[starts[0]]
    if first.rstrip().endswith("}"):
        return range(starts[0] + 1, starts[0] + 2)
    closing = first[: len(first) - len(first.lstrip())] + "}"
    inside = (at for at in range(starts[0] + 1, len(lines)) if lines[at].strip() not in ("", "{"))
    # A body that is not indented could have a brace of its own at that depth.
    end = next((at for at in inside if not lines[at].startswith((closing[:-1] + " ", closing[:-1] + "\t"))), 0)
    return range(starts[0] + 1, end + 2) if end and lines[end].startswith(closing) else range(0)


def _stands_alone(lines: list[str], number: int) -> bool:
    """Returns whether that line is a whole statement. At the top of a script bash's line is then the command's."""
    if not 0 < number <= len(lines):
        return False
    earlier = next((line.strip() for line in reversed(lines[: number - 1]) if line.strip()[:1] not in ("", "#")), "")
    is_continued = re.search(r"(&&|\||\\)\s*(#.*)?$", earlier)
    plain = re.sub(r"\$\{\w+\}", "", lines[number - 1])
    is_compound = re.search(r"[;(){}`]|&&|\|\||\b(do|done|then|fi|esac|for|while|until|if|case)\b", plain)
    return not (is_continued or is_compound or lines[number - 1].rstrip().endswith(("|", "\\")))
