"""The sentence of `Reason`: what was seen against which limit, and what the job waits for."""

from __future__ import annotations

import re

from ..rules import COVERED, RULES
from ..rules.base import FIRING, Finding
from ..text import shorten


def compose(rule: str, findings: dict[str, Finding], require: str, aside: str, wait: str) -> str:
    texts = [_with_aside(findings[rule].text, aside)]
    if require == "all" and not RULES[rule].fires_alone:
        fired = [name for name, each in findings.items() if each.status == FIRING and not RULES[name].fires_alone]
        others = [findings[name].text for name in fired if name != rule and not (name in COVERED and rule in COVERED)]
        texts += [text[:1].lower() + text[1:] if text[1:2].islower() else text for text in others]
    return "; ".join(texts) + (f": {wait}" if wait else "")


def _with_aside(text: str, aside: str) -> str:
    """It goes before what the rule has to add, such as a call or a value, so that the reason still ends in that."""
    limit = re.search(r"\(timeout \S+\)(?=: |, and )", text)
    at = limit.end() if limit else len(text)
    return f"{text[:at]}, {aside}{text[at:]}" if aside else text


def of_nodes(waits: dict[int, str]) -> str:
    """What the first few nodes of a parallel job wait for."""
    return "; ".join([f"on node {node} {shorten(text, 250)}" for node, text in waits.items() if text][:3])
