"""The job's files: whether any has changed."""
