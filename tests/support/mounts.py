"""Mounts for tests, each in a mount namespace of its own so that nothing else on the machine can meet them."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from . import Unavailable


class Namespace:
    def __init__(self, command=("sh", "-c", "echo mounted; exec cat")):
        if os.geteuid() or not os.path.exists("/dev/fuse"):
            raise Unavailable("mounting needs root and /dev/fuse")
        self._keeper = subprocess.Popen(["unshare", "--mount", *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if self._keeper.stdout.readline() != b"mounted\n":
            raise Unavailable("this machine does not allow a mount namespace with a mount in it")

    def enter(self, folder):
        """The start of a command that runs inside."""
        return ["/usr/bin/nsenter", f"--target={self._keeper.pid}", "--mount", "/usr/bin/env", "-C", str(folder)]

    def run(self, script):
        subprocess.run([*self.enter("/"), "sh", "-ec", script], check=True)

    def close(self):
        self._keeper.kill()
        self._keeper.communicate()


class FuseMount(Namespace):
    def __init__(self, point, backing_file, latency=0):
        point.mkdir(exist_ok=True)
        backing_file.touch()
        self.point, self.file, self.backing_file = point, point / "data.log", backing_file
        super().__init__(
            [sys.executable, Path(__file__).with_name("fuse_server.py"), point, backing_file, str(latency)]
        )

    def hang(self):
        self._switch(signal.SIGUSR1)

    def recover(self):
        self._switch(signal.SIGUSR2)

    def _switch(self, number):
        self._keeper.send_signal(number)
        assert self._keeper.stdout.readline() == b"switched\n"
