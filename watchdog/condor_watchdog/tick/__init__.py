"""One tick: its order, its state, and the results that it publishes."""
