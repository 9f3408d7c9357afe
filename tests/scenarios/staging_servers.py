"""Database servers outside the job. Each case has its own, with its socket in the case's folder."""

import importlib.util
import shutil
import signal
import socketserver
import subprocess
import threading
from pathlib import Path

from tests.support import Unavailable
from tests.support.waiting import wait_for

from .staging import Stage

# PostgreSQL refuses to run as root.
_AS_ANOTHER_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]
_QUIETLY = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def require(*names):
    for name in names:
        if not (shutil.which(name) or importlib.util.find_spec(name)):
            raise Unavailable(f"this needs {name}, which `make scorecard` installs")


class UnixService(Stage):
    """It answers each line with 5 kB after 20 s, and the line `hang` never."""

    def __init__(self, job):
        super().__init__(job)
        closing = self._closing = threading.Event()

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                for line in self.rfile:
                    if closing.wait(None if line == b"hang\n" else 20):
                        return
                    self.wfile.write(bytes(5000) + b"\n")

        self.words["socket"] = job.folder / "db.sock"
        self._server = socketserver.ThreadingUnixStreamServer(str(self.words["socket"]), Handler)
        threading.Thread(target=self._server.serve_forever).start()

    def close(self):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()


class Postgres(Stage):
    over_tcp = False

    def __init__(self, job):
        super().__init__(job)
        programs, data = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None), job.folder / "data"
        if not programs:
            raise Unavailable("this needs PostgreSQL, which `make scorecard` installs")
        subprocess.run([*_AS_ANOTHER_USER, programs / "initdb", "-NU", "postgres", data], check=True, **_QUIETLY)
        options = ["-D", data, "-k", job.folder, "-h", "127.0.0.1" if self.over_tcp else ""]
        self._server = subprocess.Popen([*_AS_ANOTHER_USER, programs / "postgres", *options], **_QUIETLY)
        self.through = ["env", "PGUSER=postgres", f"PGHOST={'127.0.0.1' if self.over_tcp else job.folder}"]
        create = [*self.through, "psql", "-c", "create table runs (id int)"]
        wait_for(lambda: not subprocess.call(create, **_QUIETLY), "PostgreSQL to answer", 120, 0.5)

    def close(self):
        self._server.send_signal(signal.SIGQUIT)
        self._server.wait()


class PostgresOverTcp(Postgres):
    over_tcp = True


class Redis(Stage):
    """A producer adds an item to the list `tasks` every 15 s."""

    def __init__(self, job):
        require("redis-server", "redis")
        super().__init__(job)
        path = self.words["socket"] = job.folder / "redis.sock"
        server = ["redis-server", "--port", "0", "--unixsocket", path, "--save", "", "--dir", job.folder]
        self._processes = [subprocess.Popen(server, **_QUIETLY)]
        wait_for(path.exists, "Redis to listen", 60)
        producer = ["redis-cli", "-s", path, "-r", "-1", "-i", "15", "rpush", "tasks", "sample"]
        self._processes.append(subprocess.Popen(producer, **_QUIETLY))

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
