"""The stacks of a stuck job, read without a debugger or a signal."""
