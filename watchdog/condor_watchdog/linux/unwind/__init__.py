"""Walks a thread's native stack by the unwind tables of its ELF files."""
