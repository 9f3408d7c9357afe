"""Finds the wait that best explains a quiet job, and puts it into words."""
