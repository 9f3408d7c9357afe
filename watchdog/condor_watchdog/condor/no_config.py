"""`htcondor2` reads HTCondor's configuration as it loads, and ends the process if that is broken."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def no_config() -> Iterator[None]:
    saved = os.environ.get("CONDOR_CONFIG")
    os.environ["CONDOR_CONFIG"] = "ONLY_ENV"
    try:
        yield
    finally:
        del os.environ["CONDOR_CONFIG"]
        os.environ.update({} if saved is None else {"CONDOR_CONFIG": saved})
