"""Jobs that only wake and repeat themselves or leave their GPU idle, and healthy ones that do little more."""

import importlib.util
import shutil
import threading
import time

from tests.support import Unavailable
from tests.support.gpus import StandInMonitor

from .rows import ONE_TIMEOUT, TIMEOUT, Case, Row
from .staging import SilentServer, Stage

IDLE = {"idle": ONE_TIMEOUT}
ALIVE = {"any": ONE_TIMEOUT}


class StallingServer(SilentServer):
    """It begins a download, and sends no more."""

    trickle = b""

    def __init__(self, job):
        if not shutil.which("curl"):
            raise Unavailable("this needs curl")
        super().__init__(job)
        self.listener.settimeout(60)
        self._closing = threading.Event()
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        try:
            with self.listener.accept()[0] as connection:
                connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: 90000000\r\n\r\n" + bytes(5000))
                while not self._closing.wait(0.5):
                    connection.sendall(self.trickle)
        except OSError:
            pass  # the job has ended

    def close(self):
        self._closing.set()
        super().close()


class TricklingServer(StallingServer):
    trickle = bytes(500)


class Dask(Stage):
    def command(self, text, build_folder):
        if not importlib.util.find_spec("distributed"):
            raise Unavailable("this needs Dask, which `make scorecard` installs")

    def after_start(self):
        self.job.wait_for_output("cluster is up", 180)


class IdleGpu(Stage):
    busy = 0.0

    def __init__(self, job):
        super().__init__(job)
        self._monitor = StandInMonitor(job)

    def before_tick(self, seconds, command):
        self._monitor.report(self.busy, time.time())


class BusyGpu(IdleGpu):
    busy = 0.9


STUCK = [
    Row(
        "Waits for a stale lock file, and keeps saying so",
        Case("waits_for_lock_file.py", IDLE, r"only repeats itself in _condor_stderr.*waits_for_lock_file\.py:1\d"),
    ),
    Row(
        "Training hangs while its tracker goes on logging",
        Case(
            "tracker_logs_on.py",
            IDLE,
            r"repeats itself in tracker\.log: at \S+:16 in <module>, \S+ \S+\.py \(pid {pid}\) waits",
        ),
    ),
    Row("A status table is printed again and again", Case("status_table.py", IDLE, "repeats itself in _condor_stdout")),
    Row(
        "`curl` with its meter, on a server that stalls",
        Case("curl_download.sh {port}", IDLE, r"curl .* 127\.0\.0\.1:{port}", StallingServer),
        third_party=True,
    ),
    Row(
        "A Dask task waits for a lock",
        Case("dask_cluster.py hung", IDLE, r"dask_cluster\.py:13 in merge_partitions", Dask),
        third_party=True,
        slow=True,
    ),
    Row(
        "Holds a GPU and never uses it",
        Case("epochs.sh", {"gpu": {"GpuTimeout": TIMEOUT}}, "No GPU of the job", IdleGpu),
    ),
]

HEALTHY = [
    Row(
        "Prints a rising count, a new name, a date as data, or dots",
        *(Case(f"prints_little.py {form}", ALIVE) for form in ("count", "name", "date", "dots")),
    ),
    Row("Warns twice, and then works", Case("prints_little.py late", ALIVE)),
    Row("Small inserts into a database file", Case("inserts_rows.py", ALIVE)),
    Row(
        "`curl` with its meter, on a slow server",
        Case("curl_download.sh {port}", ALIVE, staging=TricklingServer),
        third_party=True,
    ),
    Row("A Dask cluster at work", Case("dask_cluster.py working", ALIVE, staging=Dask), third_party=True, slow=True),
    Row(
        "A GPU at work beside an idle CPU",
        Case(
            "poll_for_file.sh",
            {"any": {**ONE_TIMEOUT, **{f"{rule}Timeout": TIMEOUT for rule in ("Cpu", "Syscall", "Gpu")}}},
            staging=BusyGpu,
        ),
    ),
]
