"""The ways in. Each builds a Job and calls the one tick."""
