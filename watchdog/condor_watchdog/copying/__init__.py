"""Copies a stuck job's work into a new folder at home, by chirp. It changes nothing of the job's."""
