"""Probes look at the job and return plain data. They decide nothing."""
