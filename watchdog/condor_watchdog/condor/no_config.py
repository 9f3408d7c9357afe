"""`htcondor2` reads HTCondor's configuration as it loads, and ends the process if that is broken."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def no_config(instead: str = "ONLY_ENV") -> Iterator[None]:
    """Hides the machine's configuration. `instead` may name another file."""
    saved = os.environ.get("CONDOR_CONFIG")
    os.environ["CONDOR_CONFIG"] = instead
    try:
        yield
    finally:
        del os.environ["CONDOR_CONFIG"]
        os.environ.update({} if saved is None else {"CONDOR_CONFIG": saved})
