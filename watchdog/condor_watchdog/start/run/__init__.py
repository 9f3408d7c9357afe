"""`condor_watchdog run`: a command, watched from beside it."""
