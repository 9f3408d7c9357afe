"""Drives Octave through pipes, and waits for an answer while Octave waits for more of the question."""

import subprocess

octave = subprocess.Popen(["octave-cli", "--quiet", "--norc"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
octave.stdin.write(b"if true\n")
octave.stdin.flush()
octave.stdout.readline()
