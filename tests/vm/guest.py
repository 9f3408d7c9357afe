"""A pool in a QEMU guest, under software emulation and with no network."""

import json
import shlex
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.pool.layers import cache_folder
from tests.pool.pool import Pool, PoolJob
from tests.support.waiting import wait_for

from .image import make_disk

_CALL_SECONDS = 900
_ENVIRONMENT = ["PATH=/usr/local/bin:/usr/sbin:/usr/bin", "LANG=C.UTF-8", "CONDOR_WATCHDOG_DEADLINE_FACTOR=12"]


class Guest(Pool):
    def __enter__(self):
        self._work = Path(tempfile.mkdtemp(prefix="work-", dir=cache_folder()))
        try:
            self._boot_guest()
            self.root("docker import /srv/tree.tar tree; systemctl start condor")
            wait_for(lambda: "true" in self.root("condor_status -af HasDocker", check=False).stdout, "Docker", 600, 5)
            self._install()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self._boot:
            self._boot.kill()
            self._boot.wait()
        shutil.rmtree(self._work)

    def _install(self):
        """On running daemons that have HTCondor's own intervals."""
        assert "INTERVAL" not in self.root("condor_config_val -summary").stdout
        pids = self.daemon_pids()
        self.root("condor_watchdog install && condor_watchdog doctor")
        assert self.daemon_pids() == pids and "startd" in pids
        self.root("cp /srv/20-intervals.conf /etc/condor/config.d; condor_reconfig")

    def _boot_guest(self):
        kernel, initrd, disk = make_disk(self._work)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(self._work / "agent"))
            listener.listen()
            listener.settimeout(60)
            # With two virtual CPUs the guest's kernel has panicked.
            machine = "-accel tcg -cpu max -smp 1 -m 4096 -nic none -display none -no-reboot -device virtio-serial"
            self._boot = subprocess.Popen(
                [
                    "qemu-system-x86_64",
                    *machine.split(),
                    *(
                        "-kernel",
                        kernel,
                        "-initrd",
                        initrd,
                        "-append",
                        "root=/dev/vda rw console=ttyS0 quiet mitigations=off",
                    ),
                    *(
                        "-drive",
                        f"file={disk},format=raw,if=virtio,cache=unsafe",
                        "-serial",
                        f"file:{self._work}/console",
                    ),
                    *("-chardev", f"socket,id=agent,path={self._work}/agent"),
                    *("-device", "virtserialport,chardev=agent,name=agent"),
                ],
                stdin=subprocess.DEVNULL,
            )
            connection = listener.accept()[0]
        connection.settimeout(_CALL_SECONDS)
        self._agent = connection.makefile("rwb")
        assert self._agent.readline() == b"ready\n", (self._work / "console").read_text(errors="replace")[-3000:]

    def _run(self, become, folder, script, check):
        command = [
            "timeout",
            str(_CALL_SECONDS - 60),
            *become,
            "env",
            "-i",
            "-C",
            folder,
            *_ENVIRONMENT,
            "bash",
            "-c",
            script,
        ]
        self._agent.write(json.dumps(command).encode() + b"\n")
        self._agent.flush()
        done = subprocess.CompletedProcess(script, *json.loads(self._agent.readline()))
        assert not check or done.returncode == 0, f"{script}:\n{done.stdout}{done.stderr}"
        return done

    def read(self, inside):
        return self.root(f"cat {inside}").stdout

    def write(self, inside, text, mode=0o644):
        self.root(f"printf %s {shlex.quote(text)} > {inside}; chmod {mode:o} {inside}")

    def submit_file(self, folder, name, options=""):
        return GuestJob(self, super().submit_file(folder, name, options).cluster, folder)


class GuestJob(PoolJob):
    patience, step = 900, 10

    def events(self):
        return self.read("events")

    def copy(self, suffix=""):
        top = f"watchdog.{self.id}{suffix}"
        names = self.pool.user(f"find {top} -type f -printf '%P\\n'", self.folder).stdout.splitlines()
        return {name: self.read(f"{top}/{name}") for name in names}
