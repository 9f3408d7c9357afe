"""Slow disks, mounts and servers, and a freezer."""

import os
import socket
import subprocess
import threading
from contextlib import ExitStack
from pathlib import Path

from tests.support import Unavailable
from tests.support.controllers import own_controller
from tests.support.mounts import FuseMount

from .rows import TIMEOUT
from .staging import SilentServer, Stage


class InCgroup(Stage):
    def __init__(self, job, *controller):
        super().__init__(job)
        self._cgroup = ExitStack()
        self.through = self._cgroup.enter_context(own_controller(*controller))

    def close(self):
        self.job.kill()
        self._cgroup.close()


class ThrottledDisk(InCgroup):
    """2 MB or 100 reads a second, under files that are not in memory."""

    def __init__(self, job):
        disk = _disk_of(job.sandbox)
        for name, size in [("table.bin", 1 << 26), *((f"part{number}", 1 << 19) for number in range(100))]:
            with open(job.sandbox / name, "wb") as file:
                file.write(b"x" * size)
                os.fdatasync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        first = {"blkio.throttle.read_bps_device": f"{disk} 2000000", "blkio.throttle.read_iops_device": f"{disk} 100"}
        super().__init__(job, "blkio", {"io.max": f"{disk} rbps=2000000 riops=100"}, first)

    def close(self):
        super().close()
        subprocess.run(["find", self.job.sandbox, "-size", "+100k", "-delete"], check=True)


def _disk_of(path):
    device = Path(f"/sys/dev/block/{os.major(path.stat().st_dev)}:{os.minor(path.stat().st_dev)}").resolve()
    if not device.exists():
        raise Unavailable("the temporary folder is on no disk that can be throttled")
    return ((device.parent if (device / "partition").exists() else device) / "dev").read_text().strip()


class Freezer(InCgroup):
    """The ad goes on saying that the job runs."""

    def __init__(self, job):
        super().__init__(job, "freezer", {"cgroup.freeze": "0"}, {"freezer.state": "THAWED"})
        self._folder = Path(self.through[2].split()[3]).parent

    def before_tick(self, seconds, command):
        self._freeze(0.3 * TIMEOUT < seconds < 2.3 * TIMEOUT)

    def _freeze(self, frozen):
        if (self._folder / "freezer.state").exists():
            (self._folder / "freezer.state").write_text("FROZEN" if frozen else "THAWED")
        else:
            (self._folder / "cgroup.freeze").write_text(str(int(frozen)))

    def close(self):
        self._freeze(False)
        super().close()


class SlowMount(Stage):
    """It takes 50 ms for each answer."""

    def __init__(self, job):
        super().__init__(job)
        (job.folder / "backing").write_bytes(bytes(1 << 22))
        self.mount = FuseMount(job.folder / "mount", job.folder / "backing", latency=0.05)
        self.words["mount"] = self.mount.point
        self.through = self.mount.enter(job.sandbox)

    def close(self):
        self.mount.close()


class BlockServer(SilentServer):
    """It sends each caller 50 kB, and hangs up."""

    def __init__(self, job):
        super().__init__(job)
        self.listener.settimeout(60)
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        try:
            while True:
                with self.listener.accept()[0] as connection:
                    connection.sendall(bytes(50_000))
        except OSError:
            pass  # the job has ended


class ClosedPort(Stage):
    def __init__(self, job):
        super().__init__(job)
        self._socket = socket.socket()
        self._socket.bind(("127.0.0.1", 0))  # ours, and refusing, since it does not listen
        self.words["port"] = self._socket.getsockname()[1]

    def close(self):
        self._socket.close()


class StreamedStdout(Stage):
    """As the starter has it: stdout is no file that the hook could read."""

    def __init__(self, job):
        super().__init__(job)
        job.ad["StreamOut"] = True
        self.through = ["sh", "-c", 'exec "$@" > /dev/null', "sh"]
