"""A web service, a machine that reclaims memory, and a kernel without `wchan`."""

import ctypes
import importlib.util
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support import Unavailable
from tests.support.network import enter_own_network, set_mtu

from .staging import Stage
from .staging_slow import ClosedPort, SlowMount

_HERE = Path(__file__).parent
_PIDFD_OPEN, _PROCESS_MADVISE, _PAGEOUT = 434, 440, 21
_TOOLS = {"rclone_stalled.sh": "rclone", "node_timer.sh": "node", "wget_retries.sh": "wget"}


class Service(Stage):
    def __init__(self, job, *credentials):
        super().__init__(job)
        self._server = subprocess.Popen(
            [sys.executable, _HERE / "service.py", *credentials], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self.words["port"] = int(self._server.stdout.readline())
        self.through = ["env", f"URL=http{'s' if credentials else ''}://127.0.0.1:{self.words['port']}"]

    def close(self):
        self._server.kill()
        self._server.communicate()


class OverEthernet(Service):
    """Loopback carries 64 kB in one segment, and a real network 1.4 kB."""

    def __init__(self, job, *credentials):
        if not enter_own_network():
            raise Unavailable("an MTU of 1,500 needs a network namespace")
        set_mtu(1500)
        super().__init__(job, *credentials)


class OverTls(OverEthernet):
    def __init__(self, job):
        certificate, key = job.folder / "certificate.pem", job.folder / "key.pem"
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
        super().__init__(job, certificate, key)
        self.through += [f"{name}={certificate}" for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")]


class Evicting(Stage):
    """Before each tick the kernel drops all of the job's pages that it can, and those of its logs."""

    def command(self, text, build_folder):
        if (tool := _TOOLS.get(text.split()[0])) and not shutil.which(tool):
            raise Unavailable(f"this needs {tool}")

    def before_tick(self, seconds, command):
        first = psutil.Process(self.job.pid)
        for process in [first, *first.children(recursive=True)]:
            with suppress(OSError):
                _evict(process.pid)
        for log in self.job.sandbox.glob("*.log"):
            with log.open() as file:
                os.fdatasync(file)
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _evict(pid):
    descriptor = ctypes.CDLL(None).syscall(_PIDFD_OPEN, pid, 0)  # conda's Python 3.9 has no os.pidfd_open
    try:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            if " /" in line:
                span = (ctypes.c_size_t * 2)(start, end - start)
                ctypes.CDLL(None).syscall(_PROCESS_MADVISE, descriptor, span, ctypes.c_size_t(1), _PAGEOUT, 0)
    finally:
        os.close(descriptor)


class EvictingWithService(Evicting, Service):
    pass


class EvictingWithClosedPort(Evicting, ClosedPort):
    pass


class EvictingOnceBegun(Evicting):
    def after_start(self):
        self.job.wait_for_output("begun", 120)


class DaskScheduler(Evicting):
    def __init__(self, job):
        if not importlib.util.find_spec("distributed"):
            raise Unavailable("this needs Dask, which `make scorecard` installs")
        super().__init__(job)
        self._scheduler = subprocess.Popen(
            [sys.executable, _HERE / "programs/dask_scheduler.py"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self._address = self._scheduler.stdout.readline().decode().strip()

    def command(self, text, build_folder):
        options = ["--nthreads=1", "--host=127.0.0.1", "--no-dashboard", "--no-nanny"]
        return [Path(sys.executable).with_name("dask"), "worker", self._address, *options]

    def close(self):
        self._scheduler.kill()
        self._scheduler.communicate()


class SlowMountWithoutWchan(SlowMount):
    """The ticks read 0 for the job's `wchan`, as on some kernels before 5.16."""

    def after_start(self):
        (zero := self.job.folder / "zero").write_text("0")
        hide = f"mount --bind {zero} /proc/{self.job.pid}/task/{self.job.pid}/wchan"
        self.ticks_through = [shutil.which("unshare"), "--mount", "/bin/sh", "-ec", f'{hide}; exec "$@"', "sh"]


class DeadMountWithoutWchan(SlowMountWithoutWchan):
    def after_start(self):
        self.mount.hang()
        super().after_start()
