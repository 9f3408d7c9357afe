"""Real processes in a sandbox, and the installed hook run on them as a starter would."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import uuid

import classad2
import psutil

from . import HOOK
from .starter import Starter
from .waiting import wait_for

# Root sees through every denial. Without its capabilities it is an ordinary user who can reach this Python.
UNPRIVILEGED = [shutil.which("setpriv"), "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
START_DATE = 1_800_000_000
STUCK = f"JobStatus == 2 && JobCurrentStartDate == {START_DATE} && NumJobCompletions == 0"


class Raw(str):
    """ClassAd text that is not to be quoted."""


def python(source, *arguments):
    return [sys.executable, "-c", source, *map(str, arguments)]


def many_threads(count):
    """A command with that many sleeping threads. Python's own would take a minute to start."""
    source = f"""
import ctypes
libc, thread, attributes = ctypes.CDLL(None), ctypes.c_ulong(), ctypes.create_string_buffer(128)
libc.pthread_attr_init(attributes)
libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(1 << 17))
for _ in range({count - 1}):
    assert libc.pthread_create(ctypes.byref(thread), attributes, libc.pause, None) == 0
print("all there", flush=True)
libc.pause()
"""
    return python(source)


def ad_text(attributes):
    def text(value):
        if type(value) is str or isinstance(value, os.PathLike):
            return '"' + str(value).replace('"', '\\"') + '"'
        return str(value).lower() if isinstance(value, bool) else str(value)

    lines = [f"{name} = {text(value)}\n" for name, value in attributes.items() if value is not None]
    return "".join(lines).encode(errors="surrogateescape")


def parse_results(stdout):
    """By short name, as HTCondor's own library reads each line. An expression stays text."""
    results = {}
    for line in stdout.decode().split("\n")[:-1]:
        name, _, text = line.partition(" = ")
        assert name.startswith("ChirpWatchdog"), line
        value = classad2.parseOne(line, classad2.ParserType.Old)[name]
        short = name.removeprefix("ChirpWatchdog")
        assert short not in results
        is_expression = isinstance(value, classad2.ExprTree)
        results[short] = None if text == "undefined" else text if is_expression else value
    return results


class Job:
    unprivileged = UNPRIVILEGED

    def __init__(self, folder):
        self.folder = folder
        self.sandbox = folder / "sandbox"
        self.sandbox.mkdir(parents=True)
        self.stdout = self.sandbox / "_condor_stdout"
        self.stderr = self.sandbox / "_condor_stderr"
        self.process = None
        self.ad = {
            "MyType": "Job",
            "GlobalJobId": "ap1#1.0#1",
            "JobStatus": 2,
            "JobUniverse": 5,
            "JobCurrentStartDate": START_DATE,
            "NumJobCompletions": 0,
            "JobState": "Running",
            "Iwd": self.sandbox,
            "Out": self.stdout.name,
            "Err": self.stderr.name,
        }
        self._mark = f"{os.getpid()}:{uuid.uuid4().hex}"
        self._watchers = []

    @property
    def pid(self):
        return self.process.pid

    def start(self, command, through=(), **options):
        """A string is a shell script. `through` runs before the privileges are dropped."""
        command = ["bash", "-c", command] if isinstance(command, str) else list(map(str, command))
        environment = {
            "PATH": os.environ["PATH"],
            "_CONDOR_SCRATCH_DIR": str(self.sandbox),
            f"_CONDOR_ANCESTOR_{os.getpid()}": self._mark,
        }
        with self.stdout.open("ab") as stdout, self.stderr.open("ab") as stderr:
            options = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr, "cwd": self.sandbox, **options}
            self.process = subprocess.Popen(
                [*map(str, through), *UNPRIVILEGED, *command], env=environment, start_new_session=True, **options
            )
        self.ad["JobPid"] = self.process.pid
        return self

    def start_idle(self, through=()):
        self.start(["sleep", "600"], through)
        return self.settle("sleep")

    def settle(self, name):
        """Wait until a process of that name is there, and all are asleep."""

        def is_settled():
            try:
                tree = [psutil.Process(self.pid), *psutil.Process(self.pid).children(recursive=True)]
                return any(each.name() == name for each in tree) and all(each.status() != "running" for each in tree)
            except psutil.NoSuchProcess:
                return False

        wait_for(is_settled, f"{name} to fall asleep")
        return self

    def wait_for_output(self, text, seconds=60):
        wait_for(
            lambda: text.encode() in self.stdout.read_bytes(), lambda: f"{text}: {self.stderr.read_text()}", seconds
        )
        return self

    def wait_for_cpu(self, seconds):
        wait_for(lambda: sum(psutil.Process(self.pid).cpu_times()[:2]) >= seconds, "the job to compute", 120)
        return self

    def append(self, data, name=None):
        with (self.sandbox / name if name else self.stdout).open("ab") as log:
            log.write(data if isinstance(data, bytes) else data.encode())

    def suspend(self):
        os.killpg(self.pid, signal.SIGSTOP)
        self.ad["JobState"] = "Suspended"

    def resume(self):
        os.killpg(self.pid, signal.SIGCONT)
        self.ad["JobState"] = "Running"

    def is_unharmed(self):
        return self.process.poll() is None and psutil.Process(self.pid).status() not in ("stopped", "tracing-stop")

    def watch(self, chirp=False, **settings):
        """Settings go by their short names. With `chirp`, a watcher has a starter and a state of its own."""
        starter = Starter(self.folder / f"starter{len(self._watchers)}") if chirp else None
        self._watchers.append(Watcher(self, settings, starter))
        return self._watchers[-1]

    def watch_to_hold(self, **settings):
        """A watcher of job 12.0, which has the action `hold` and the grant."""
        self.ad.update(ClusterId=12, ProcId=0, WatchdogAction="hold", WantIOProxy=True)
        watcher = self.watch(chirp=True, **{"StallTimeout": 0.5, **settings})
        watcher.starter.shared["WatchdogAction"] = '"hold"'
        return watcher

    def kill(self):
        """Its process group, and whatever else carries the mark that this test gave it."""
        if self.process is None:
            return
        try:
            os.killpg(self.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        for process in psutil.process_iter():
            try:
                if self._mark in process.environ().values():
                    process.kill()
            except (psutil.Error, OSError):
                pass
        self.process.wait()
        self.process = None

    def close(self):
        self.kill()
        for watcher in self._watchers:
            if watcher.starter:
                watcher.starter.close()


class Watcher:
    interval = 0.25
    expects_faults = False

    def __init__(self, job, settings, starter):
        self.job = job
        self.starter = starter
        self.ad = {"Watchdog" + name: value for name, value in settings.items()} or {"Watchdog": True}
        self.results = {}
        self.site_file = job.folder / "watchdog.conf"
        self.state_folder = (starter.config.parent if starter else job.sandbox) / ".condor_watchdog"
        self.environment = {"_CONDOR_SCRATCH_DIR": str(job.sandbox), "CONDOR_WATCHDOG_CONFIG": str(self.site_file)}
        if starter:
            self.environment["_CONDOR_CHIRP_CONFIG"] = str(starter.config)
        self.through = []
        self.hook = [HOOK]
        self._last_tick = 0

    def __getitem__(self, name):
        return self.results[name]

    def stdin(self):
        return ad_text({**self.job.ad, **self.ad})

    def spawn(self):
        """The hook, already given the ad. It runs under the 2 GB cap on its address space."""
        with tempfile.TemporaryFile() as stdin:
            stdin.write(self.stdin())
            stdin.seek(0)
            return subprocess.Popen(
                [*self.through, shutil.which("prlimit"), f"--as={2 << 30}", *UNPRIVILEGED, *self.hook],
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=self.job.folder,
                env=self.environment,
            )

    def tick(self):
        """What the hook printed."""
        self._last_tick = time.monotonic()
        hook = self.spawn()
        try:
            stdout, stderr = hook.communicate(timeout=300)
        finally:
            hook.kill()
        assert (hook.returncode, stderr) == (0, b""), (hook.returncode, stderr)
        printed = parse_results(stdout)
        self.results.update(printed)
        has_failed = re.search("watchdog failed|own code failed", printed.get("Problem") or "")
        assert self.expects_faults or not has_failed, (self.state_folder / "hook.log").read_text()
        return printed

    def next_tick(self):
        """As the starter's timer would have it."""
        time.sleep(max(0, self._last_tick + self.interval - time.monotonic()))
        return self.tick()

    def news(self):
        """What the next tick prints, but for `LongestQuiet`, which goes on rising while a job is quiet."""
        return {name: value for name, value in self.next_tick().items() if name != "LongestQuiet"}

    def tick_after(self, seconds):
        """For rates. The hook measures at least this interval, however late the last one took its sample."""
        time.sleep(seconds)
        return self.tick()

    def until(self, condition, seconds=40):
        wait_for(lambda: (self.next_tick(), condition())[1], lambda: f"other results than {self.results}", seconds, 0)
        return self

    def until_state(self, state):
        return self.until(lambda: self["State"] == state)

    def states_for(self, seconds):
        """The states seen in that time, and at least four ticks."""
        states, end = [], time.monotonic() + seconds
        while time.monotonic() < end or len(states) < 4:
            self.next_tick()
            states.append(self["State"])
        return set(states)

    def copy(self, folder="watchdog.12.0"):
        """The contents of the files that have arrived there, by their names."""
        files = self.starter.files.items()
        return {name.partition("/")[2]: data for name, (_, data) in files if name.startswith(folder + "/")}

    def state(self):
        return json.loads((self.state_folder / "state.json").read_bytes())
