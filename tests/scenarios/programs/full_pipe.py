"""Waits for a child without reading its output."""

import subprocess

subprocess.Popen(["head", "-c", "1000000", "/dev/zero"], stdout=subprocess.PIPE).wait()
