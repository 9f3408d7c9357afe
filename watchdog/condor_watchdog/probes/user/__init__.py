"""The user's own script, which the setting WatchdogProbe names."""
