"""Finds hung HTCondor jobs and says what they were waiting for."""

__version__ = "1.3.0"
