"""`condor_watchdog run`."""
