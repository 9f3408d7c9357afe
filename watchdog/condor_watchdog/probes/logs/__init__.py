"""The job's logs: what it has printed since the last tick."""
