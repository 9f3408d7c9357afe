"""The sweep: one process beside the startd, which ticks each running job as that job's user."""
