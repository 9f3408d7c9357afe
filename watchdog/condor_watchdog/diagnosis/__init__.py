"""Finds out why a stuck job is stuck. A working job's tick loads only `verdict.py`."""
