"""The site's own update hook, run beside ours."""

from __future__ import annotations

import _signal
import os

from ..linux.pipes import pipe_with


def start_next_hook(path: str, ad_text: bytes) -> int:
    """Its pid. It gets what the starter would have given it: the ad, our environment, and no output."""
    if os.path.basename(os.path.realpath(path)) == "condor_watchdog_hook":
        raise ValueError("it is this hook, which would call itself for ever")
    stdin = pipe_with(ad_text)
    try:
        streams = [(os.POSIX_SPAWN_DUP2, stdin, 0)]
        nowhere = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_WRONLY, 0) for descriptor in (1, 2)]
        ignored_by_python = (_signal.SIGPIPE, _signal.SIGXFSZ)
        return os.posix_spawn(path, [path], os.environ, file_actions=[*streams, *nowhere], setsigdef=ignored_by_python)
    finally:
        os.close(stdin)
