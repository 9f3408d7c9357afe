"""The commands that change or examine a machine's HTCondor config."""
