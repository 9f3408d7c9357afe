"""The released entry point of `condor_watchdog_hook`."""

from .start.hook import main

__all__ = ["main"]
