"""The job's processes: which they are, and what they did since the last tick."""
