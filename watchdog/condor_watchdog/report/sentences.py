"""A wait in words."""

from __future__ import annotations

from ..probes.waits.facts import Explanation, Who
from ..text import listing, shorten_path

_PHRASES = {
    "futex": "waits for another thread or process, in",
    "sleep": "sleeps in",
    "listening": "waits for a connection, in",
    "child": "waits for a child, in",
}


def name_of(who: Who) -> str:
    return f"{who.name} (pid {who.pid})" if who.name else f"pid {who.pid}"


def describe(wait: Explanation | None) -> str:
    return f"{name_of(wait.who)} {_predicate(wait)}" if wait else ""


def _predicate(wait: Explanation) -> str:
    kind, path, holders = wait.kind, shorten_path(wait.path), listing(list(map(name_of, wait.holders or [])))
    if kind == "mount":
        mount = wait.mount and f"the mount {shorten_path(wait.mount.point)} ({wait.mount.kind})"
        return f"waits for {mount or 'a mount that does not answer'}, in {wait.line}"
    if kind == "stopped":
        return f"is stopped by {'a debugger' if wait.state == 't' else 'a signal'}"
    if kind == "lock":
        return f"waits for a lock on {path or 'a file'}{holders and f' held by {holders}'}"
    if kind == "named pipe":
        return f"waits to open the named pipe{path and f' {path}'}, whose other end nobody opens"
    if kind == "peer":
        verb = "connect to" if wait.call == "connect" else "send to" if wait.writes else "hear from"
        return f"waits to {verb} {listing(wait.peers)}, in {wait.call}"
    if kind == "input" and path:
        return f"waits to read from the terminal {path}, in {wait.call}"
    if kind in ("full pipe", "pipe", "input"):
        action = "write to a full pipe" if kind == "full pipe" else "read from a pipe"
        held = "" if wait.holders is None else f" whose other end is held by {holders or 'a process out of sight'}"
        return f"waits to {action}{held}, in {wait.line}"
    if kind == "polling" and not wait.line:
        return "is polling: it wakes and does next to nothing"
    if kind == "polling":
        others = wait.parked and f", while other threads wait as in {wait.parked}"
        return f"is polling: it wakes, does next to nothing and sleeps again, in {wait.line}{others}"
    if not wait.call:
        return f"waits in {wait.wchan or 'a call that the kernel does not show'}"
    return f"{_PHRASES.get(kind, 'waits in')} {wait.line}"
