"""Masks the secrets in a job's text, before it is cut short or reaches the job's ad, which is public."""

from __future__ import annotations

import re

MASK = "***"

_URL = r"(?i)(?<=[a-z0-9]://)[^\s\"<>]+"
_WORD = (
    r"(?:(?i:token|secret|passw(?:or)?d|passphrase|credentials?|authorization|bearer|cookie|(?:api|access)key)"
    r"|(?<![A-Za-z])(?i:key|pwd|auth|signature)|(?<=[a-z])(?:Key|Pwd|Auth))"
)
_SCHEME = r"(?:(?i:bearer|basic|token) +)?"
_VALUE = r"""(?:\*\*\*(?!\w)|"(?:\\.|[^"\\])*"?|'[^']*'?|\S+)"""
# After a mere blank, these words are the sentence going on, as in `token has expired`.
_PROSE = r"(?i:not|for|of|in|to|has|is|was|and|or|expired|missing|invalid|required|error|failed|file|found)\b"
_AFTER_WORD = (
    rf"""({_WORD}(?:(?:[_.-]\w{{1,20}}){{0,3}}\\?["']?\s{{0,9}}(?:=>|[=:]=?)\s*|\s+(?:(?:is|was) +)?(?!{_PROSE})))"""
    rf"({_SCHEME}){_VALUE}"
)
_HINTS = ("token", "secret", "pass", "cred", "auth", "bearer", "cookie", "key", "pwd", "signature")


def mask_secrets(text: str) -> str:
    """Returns the text without a URL's user, password and query values, and the value after a word such as `token`."""
    if "://" in text:
        text = re.sub(_URL, lambda url: _mask_url(url[0]), text)
    if "?" in text and "=" in text:
        text = re.sub(r"(?<=[?&])([\w.%\[\]-]{1,100}=)[^\s&\"'<>]+", rf"\1{MASK}", text)
    lower = text.lower()
    # Most text has none of the words, and compiling the pattern costs as much as a twentieth of a tick.
    return re.sub(_AFTER_WORD, rf"\1\2{MASK}", text) if any(hint in lower for hint in _HINTS) else text


def mask_value(value: str, before: str) -> str:
    """Returns a part of a line, masked as it would be in its place after `before`."""
    own = mask_secrets(value)
    return own if mask_secrets(before + value).endswith(own) else MASK


def mask_arguments(words: list[str]) -> list[str]:
    """Returns a command's arguments, masked. A value may stand after its flag, and have blanks in it."""
    masked = []
    for before, word in zip(["", *words], words):
        flag, equals, value = word.partition("=")
        is_login = before in ("-u", "--user") and ":" in word
        if is_login or (_names_a_secret(before) and "." not in before and not word.startswith("-")):
            masked.append(MASK)
        else:
            masked.append(flag + equals + MASK if value and _names_a_secret(flag) else mask_secrets(word))
    return masked


def _names_a_secret(word: str) -> bool:
    return " " not in word and mask_secrets(f"{word}=x") == f"{word}={MASK}"


def _mask_url(rest: str) -> str:
    """Returns what follows a scheme, masked. A password may have a slash, and the text may be cut before the `@`."""
    authority = re.split(r"[/?#]", rest)[0]
    if "@" in authority:
        return MASK + rest[authority.rindex("@") :]
    if re.fullmatch(r"(\[.*\]|[^:]*)(:\d*)?\W*", authority):  # a host, and perhaps its port
        return rest
    return MASK + (rest[rest.rindex("@") :] if "@" in rest else "")
