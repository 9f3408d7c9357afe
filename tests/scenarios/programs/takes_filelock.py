"""Its child waits for the lock that it holds."""

import subprocess
import sys

import filelock

with filelock.FileLock("cache.lock"):
    subprocess.run([sys.executable, __file__], check=True)
