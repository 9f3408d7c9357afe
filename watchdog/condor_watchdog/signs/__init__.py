"""From the observations of a tick to its signs of life and work. This does no I/O."""
