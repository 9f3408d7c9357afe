"""Changes to config files that are made whole or not at all, and that lose nothing an admin wrote."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path
from zlib import crc32

from ...condor.ad import Ad
from ...condor.site import parse_site
from ...text import error_text
from ..terminal import CommandError, show

_STAMP = "# Written by `condor_watchdog install` ({:08x}). If you edit it, the next install keeps your copy as NAME~.\n"
_ADDED = b"  # added by condor_watchdog install"
_CREATED = b"# Created by condor_watchdog install."


class Changes:
    def __init__(self) -> None:
        self.planned: dict[Path, bytes | None] = {}  # None removes the file
        self._originals: dict[Path, bytes | None] = {}

    def write(self, path: Path, content: bytes | None) -> None:
        if _read(path) != content:
            self.planned[path] = content

    def write_config(self, path: Path, text: str | None) -> None:
        existing = _read(path)
        if existing is not None and _was_edited(existing.decode(errors="replace"), text):
            self.write(path.with_name(path.name + "~"), existing)  # HTCondor skips such names
        self.write(path, None if text is None else (_stamp(text) + text).encode())

    def take_back_next_hook(self, site_file: Path) -> None:
        if site_file.is_file():
            self.write(site_file, without_next_hook(site_file.read_bytes()))

    def apply(self, verify: Callable[[], None] = lambda: None) -> None:
        try:
            for path, content in self.planned.items():
                original = _read(path)
                try:
                    _put(path, content)
                except OSError as error:
                    hint = " Run this as root." if isinstance(error, PermissionError) else ""
                    raise CommandError(
                        f"cannot change {path}: {error_text(error)}. Nothing was changed.{hint}"
                    ) from None
                self._originals[path] = original
            verify()
        except BaseException:
            self.take_back()
            raise

    def take_back(self) -> None:
        while self._originals:
            _put(*self._originals.popitem())

    def show(self, dry_run: bool) -> None:
        for path, content in self.planned.items():
            verbs = ("Would remove", "Would write") if dry_run else ("Removed", "Wrote")
            show(f"{verbs[content is not None]} {path}", "bold")
            for line in content.decode(errors="replace").splitlines() if content and dry_run else []:
                show(f"    {line}".rstrip())
        if not self.planned:
            show("The config is up to date.")


def _stamp(text: str) -> str:
    return _STAMP.format(crc32(text.encode()))


def _was_edited(existing: str, wanted: str | None) -> bool:
    stamp, _, body = existing.partition("\n")
    return stamp + "\n" != _stamp(body) and wanted not in (existing, body)


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _put(path: Path, content: bytes | None) -> None:
    if content is None:
        path.unlink(missing_ok=True)
    elif path.exists():
        status = path.stat()
        replace_file(path.resolve(), content, status.st_mode & 0o7777, (status.st_uid, status.st_gid))
    else:
        replace_file(path.resolve(), content, 0o644)


def replace_file(path: Path, content: bytes, mode: int, owner: tuple[int, int] = (-1, -1)) -> None:
    """A starter may read or run it at any moment, so it appears whole and with its mode."""
    temporary = path.with_name(f".{path.name}.new")  # HTCondor skips hidden files
    try:
        temporary.write_bytes(content)
        temporary.chmod(mode)
        os.chown(temporary, *owner)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def with_next_hook(path: Path, hook: str) -> bytes:
    """Returns the site file with a marked line more."""
    existing = without_next_hook(path.read_bytes()) if path.exists() else None
    if existing and (parse_site(existing, str(path), Ad()).entries.text("NextHook") or b"\0" in existing):
        raise CommandError(
            f'{path} must have NextHook = "{hook}", the site\'s update hook, but names another or is not UTF-8. '
            "Nothing was changed."
        )
    return (_CREATED if existing is None else existing) + f'\nNextHook = "{hook}"'.encode() + _ADDED + b"\n"


def without_next_hook(content: bytes) -> bytes | None:
    """Returns the site file without our NextHook, or None where it has nothing else."""
    line = rb"\nNextHook = [^\n]*" + re.escape(_ADDED)
    rest = re.sub(line + rb"(\n\Z|(?=\n)|\Z)", b"", content)
    return None if rest == _CREATED else rest
