"""Readers for what the kernel shows of a process."""
