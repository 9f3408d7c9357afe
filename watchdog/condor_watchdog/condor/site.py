"""The site file: ClassAd text with # comments. It is read line by line, so that a mistake costs one line."""

from __future__ import annotations

import os

from .. import limits
from .ad import Ad, is_name

DEFAULT_PATH = "/etc/condor/watchdog.conf"
OWN_KEYS = ("AllowTrace", "AllowProbe", "AllowStacks", "NextHook")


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

    def place(self, name: str) -> str:
        return f"{self.path} line {self.lines[name.lower()]}"


def site_path() -> str:
    return os.environ.get("CONDOR_WATCHDOG_CONFIG") or DEFAULT_PATH


def read_site(path: str, job_ad: Ad) -> Site:
    """Expressions are evaluated in the job's ad."""
    try:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            data = file.read(limits.SITE_FILE_BYTES + 1) or b""
    except FileNotFoundError:
        return Site(path)
    except OSError as error:
        return _unreadable(path, str(error.strerror))
    if len(data) > limits.SITE_FILE_BYTES:
        return _unreadable(path, f"it is larger than {limits.SITE_FILE_BYTES} bytes")
    return parse_site(data, path, job_ad)


def _unreadable(path: str, why: str) -> Site:
    site = Site(path)
    site.mistakes.append(f"{path} cannot be read: {why}")
    site.allow_trace = site.allow_stacks = False  # the file may forbid them
    return site


def parse_site(data: bytes, path: str, job_ad: Ad) -> Site:
    from ..decoding import lines_of

    try:
        lines = lines_of(data)
    except ValueError as why:
        return _unreadable(path, str(why))
    site = Site(path)
    for number, whole in enumerate(lines, 1):
        line = _without_comment(whole).strip().removesuffix(";")
        if line in ("", "[", "]"):
            continue
        name, _, text = (part.strip() for part in line.partition("="))
        if not is_name(name) or not text:
            site.mistakes.append(f"{path} line {number}: expected Name = value, found {line[:60]}")
            # The line may have been meant to hold a rule back, so the setting that it names counts as bad.
            name, text = (line.replace(":", " ").replace("=", " ").split() or [""])[0], "error"
            if not name.lower().startswith(("watchdog", "allowtrace", "allowstacks")):
                continue
        elif not name.lower().startswith("watchdog") and name.lower() not in map(str.lower, OWN_KEYS):
            site.mistakes.append(f"{path} line {number}: {name} is no key of the site file")
            continue
        site.entries.set(name, text)
        site.lines[name.lower()] = number
    site.allow_trace = _own_key(site, "AllowTrace", True, job_ad) is True
    site.allow_probe = _own_key(site, "AllowProbe", False, job_ad) is True
    site.allow_stacks = _own_key(site, "AllowStacks", True, job_ad) is True
    site.next_hook = str(_own_key(site, "NextHook", "", job_ad) or "")
    return site


def _own_key(site: Site, name: str, default: object, job_ad: Ad) -> object:
    text = site.entries.text(name)
    if text is None:
        return default
    try:
        value = job_ad.evaluate(text)
    except ValueError:
        value = None
    if type(value) is type(default):
        return value
    wanted = "true or false" if isinstance(default, bool) else "a path in double quotes"
    site.mistakes.append(f"{site.place(name)}: {name} = {text[:60]} must be {wanted}")
    return None


def _without_comment(line: str) -> str:
    quoted = False
    for index, character in enumerate(line):
        if character == '"' and line[index - 1 : index] != "\\":
            quoted = not quoted
        elif not quoted and (character == "#" or line.startswith("//", index)):
            return line[:index]
    return line


def is_watched(job_ad: Ad, site: Site) -> bool:
    """A `Watchdog` that is neither true nor false leaves the job watched, so that its owner hears of the mistake."""
    if job_ad.names("Watchdog"):
        return _switch(job_ad.text("Watchdog"), job_ad) is not False
    return _switch(site.entries.text("Watchdog"), job_ad) is True


def _switch(text: str | None, job_ad: Ad) -> bool | None:
    try:
        word = str(job_ad.evaluate(text or "undefined")).strip().lower()
    except ValueError:
        return None
    return {"true": True, "1": True, "false": False, "0": False}.get(word)
