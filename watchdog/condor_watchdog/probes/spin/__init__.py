"""Tells threads that burn CPU on waiting for an MPI message, or on collecting garbage, from threads that work."""
