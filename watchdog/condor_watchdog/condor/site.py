"""The site file: ClassAd text with # comments. It is read line by line, so that a mistake costs one line."""

from __future__ import annotations

import os

from .. import limits
from .ad import Ad, is_name, lines_of

DEFAULT_PATH = "/etc/condor/watchdog.conf"
OWN_KEYS = ("AllowTrace", "AllowProbe", "AllowStacks", "NextHook", "MaxCopyMegabytes")
_WANTED = {bool: "true or false", str: "a path in double quotes", int: "a plain number, 0 or more"}


class Site:
    def __init__(self, path: str = "") -> None:
        self.path = path
        self.entries = Ad()
        self.lines: dict[str, int] = {}
        self.mistakes: list[str] = []
        self.allow_trace = True
        self.allow_probe = False
        self.allow_stacks = True
        self.next_hook = ""
        self.max_copy_megabytes: float = limits.COPY_BYTES // limits.MIB

    def forbid_all(self) -> None:
        """Sets every Allow key to false, for a file with a mistake that may have been meant as a prohibition."""
        self.allow_trace = self.allow_probe = self.allow_stacks = False

    def place(self, name: str) -> str:
        return f"{self.path} line {self.lines[name.lower()]}"


def site_path() -> str:
    return os.environ.get("CONDOR_WATCHDOG_CONFIG") or DEFAULT_PATH


def read_site(path: str, job_ad: Ad) -> Site:
    """Returns the site file, with its expressions evaluated in the job's ad."""
    try:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            data = file.read(limits.SITE_FILE_BYTES + 1) or b""
    except FileNotFoundError:
        return _unreadable(path, "it is a link to nothing") if os.path.islink(path) else Site(path)
    except OSError as error:
        return _unreadable(path, str(error.strerror))
    if len(data) > limits.SITE_FILE_BYTES:
        return _unreadable(path, f"it is larger than {limits.SITE_FILE_BYTES} bytes")
    return parse_site(data, path, job_ad)


def _unreadable(path: str, why: str) -> Site:
    site = Site(path)
    site.mistakes.append(f"{path} cannot be read: {why}")
    site.forbid_all()
    return site


def parse_site(data: bytes, path: str, job_ad: Ad) -> Site:
    try:
        lines = lines_of(_as_text(data))
    except ValueError as why:
        return _unreadable(path, str(why))
    site, forbids = Site(path), False
    for number, line in enumerate(lines, 1):
        for statement in _statements(line):
            mistake, may_be_prohibition = _take(site, statement, number)
            forbids |= may_be_prohibition
            if mistake:
                consequence = ", so every Allow key counts as false" if may_be_prohibition else ""
                site.mistakes.append(f"{path} line {number}: {mistake}{consequence}")
    site.allow_trace = _own_key(site, "AllowTrace", True, job_ad) is True
    site.allow_probe = _own_key(site, "AllowProbe", False, job_ad) is True
    site.allow_stacks = _own_key(site, "AllowStacks", True, job_ad) is True
    site.next_hook = str(_own_key(site, "NextHook", "", job_ad) or "")
    megabytes = _own_key(site, "MaxCopyMegabytes", site.max_copy_megabytes, job_ad)
    site.max_copy_megabytes = megabytes if isinstance(megabytes, (int, float)) else site.max_copy_megabytes
    if forbids:
        site.forbid_all()
    return site


def _as_text(data: bytes) -> str:
    """Returns the text. Every job reads this file, so its bytes stay as they are unless it is UTF-16."""
    if b"\0" not in data:
        return data.decode(errors="surrogateescape")
    from ..text import decode

    return decode(data)


def _take(site: Site, statement: str, number: int) -> tuple[str, bool]:
    """Adds one `Name = value`. Returns its mistake if any, and whether that may concern an Allow key."""
    name, _, text = (part.strip() for part in statement.partition("="))
    name = name[3:] if name.lower().startswith("my.") else name.removeprefix("+")  # as in a submit file
    is_own_key, is_setting = name.lower() in map(str.lower, OWN_KEYS), name.lower().startswith("watchdog")
    mistake, may_be_prohibition = "", False
    if not is_name(name) or not text:
        mistake, may_be_prohibition = f"expected Name = value, found {statement[:60]}", True
        # The line may have been meant to hold a rule back, so the setting that it names counts as bad.
        name, text = (name.replace(":", " ").split() or [""])[0], "error"
        is_setting = is_setting and is_name(name)
    elif not is_own_key and (not is_setting or _resembles_allow_key(name)):
        is_switch = text.strip('"').lower() in ("true", "false", "yes", "no", "on", "off", "0", "1")
        return f"{name} is no key of the site file", is_switch or _resembles_allow_key(statement)
    elif any(key.lower() in text.lower() for key in OWN_KEYS if key.startswith("Allow")):
        mistake, may_be_prohibition = f"the value of {name} has an Allow key in it", True
    if is_setting or (is_own_key and not mistake):
        site.entries.set(name, text)
        site.lines[name.lower()] = number
    return mistake, may_be_prohibition


def _resembles_allow_key(text: str) -> bool:
    return any(part in text.lower() for part in ("allow", "alow", "trac", "stack"))


def _own_key(site: Site, name: str, default: object, job_ad: Ad) -> object:
    text = site.entries.text(name)
    if text is None:
        return default
    try:
        value = job_ad.evaluate(text)
    except ValueError:
        value = None
    if type(default) is int and isinstance(value, (int, float)):
        if value >= 0 and not isinstance(value, bool):
            return value
    elif type(value) is type(default):
        return value
    site.mistakes.append(f"{site.place(name)}: {name} = {text[:60]} must be {_WANTED[type(default)]}")
    return None


def _statements(line: str) -> list[str]:
    """Returns the parts of a line between semicolons, without its comment and the brackets around a whole ad."""
    parts, quoted, depth = [""], False, 0
    for index, character in enumerate(line):
        if character == '"' and line[index - 1 : index] != "\\":
            quoted = not quoted
        elif not quoted:
            if character == "#" or line.startswith("//", index):
                break
            if not depth and (character in ";]" or (character == "[" and not parts[-1].strip())):
                parts.append("")
                continue
            depth += (character == "[") - (character == "]")
        parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


def is_watched(job_ad: Ad, site: Site) -> bool:
    """Returns whether to tick. A `Watchdog` that is neither true nor false counts, so that its owner hears of it."""
    if job_ad.names("Watchdog"):
        return _switch(job_ad.text("Watchdog"), job_ad) is not False
    return _switch(site.entries.text("Watchdog"), job_ad) is True


def _switch(text: str | None, job_ad: Ad) -> bool | None:
    try:
        word = str(job_ad.evaluate(text or "undefined")).strip().lower()
    except ValueError:
        return None
    return {"true": True, "1": True, "false": False, "0": False}.get(word)
