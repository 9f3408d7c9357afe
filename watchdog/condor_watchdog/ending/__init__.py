"""Ends a stuck job, so that HTCondor brings its output home and then holds it."""
