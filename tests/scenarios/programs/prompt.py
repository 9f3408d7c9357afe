"""Runs a tool on a terminal, where it asks a question."""

import os
import subprocess

_, terminal = os.openpty()
subprocess.run(["sh", "-c", "echo 'Overwrite? [y/N]'; read answer"], stdin=terminal)
