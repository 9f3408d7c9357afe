"""The commands that ask a schedd."""
