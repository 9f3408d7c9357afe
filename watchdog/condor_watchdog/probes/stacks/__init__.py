"""Reads the stacks of a job's threads, without stopping or tracing them."""
