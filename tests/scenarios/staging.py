"""What happens around a scenario's program: servers, mounts, suspensions and restarts."""

import socket
import threading
import time

from tests.support.mounts import FuseMount

from .rows import TIMEOUT


class Stage:
    """The plain one. `words` fill the gaps in a case's command, settings and reason."""

    def __init__(self, job):
        self.job = job
        self.words = {}
        self.through = ()
        self.ticks_through = []

    def command(self, text, build_folder):
        """For a program that the runner cannot build or start by itself."""

    def after_start(self):
        """The place to wait until a slow starter has reached its hang or its work."""

    def before_tick(self, seconds, command):
        pass

    def close(self):
        pass


class SilentServer(Stage):
    def __init__(self, job):
        super().__init__(job)
        self.listener = socket.create_server(("127.0.0.1", 0))  # the kernel accepts for us
        self.words["port"] = self.listener.getsockname()[1]

    def close(self):
        self.listener.close()


class SlowServer(SilentServer):
    def __init__(self, job):
        super().__init__(job)
        self.listener.settimeout(60)
        threading.Thread(target=self._trickle, daemon=True).start()

    def _trickle(self):
        try:
            with self.listener.accept()[0] as connection:
                while True:
                    connection.sendall(bytes(200))
                    time.sleep(0.4)
        except OSError:
            pass  # the job has ended


class DeadMount(Stage):
    def __init__(self, job):
        super().__init__(job)
        self.mount = FuseMount(job.folder / "mount", job.folder / "backing")
        self.mount.hang()
        self.words["mount"] = self.mount.point
        self.through = self.mount.enter(job.sandbox)

    def close(self):
        self.mount.close()


class Suspension(Stage):
    def before_tick(self, seconds, command):
        wanted = 0.5 * TIMEOUT < seconds < 2.2 * TIMEOUT
        if wanted != (self.job.ad["JobState"] == "Suspended"):
            (self.job.suspend if wanted else self.job.resume)()


class Restart(Stage):
    restarted = False

    def before_tick(self, seconds, command):
        if seconds > 1.2 * TIMEOUT and not self.restarted:
            self.job.kill()
            self.job.start(command)
            self.restarted = True


class OldLog(Stage):
    def __init__(self, job):
        super().__init__(job)
        job.append("FATAL: the earlier run failed\n", "app.log")

    def before_tick(self, seconds, command):
        self.job.append("all is well\n", "app.log")


STAGES = {
    "": Stage,
    "silent_server": SilentServer,
    "slow_server": SlowServer,
    "dead_mount": DeadMount,
    "suspension": Suspension,
    "restart": Restart,
    "old_log": OldLog,
}
