"""`condor_watchdog check`."""
