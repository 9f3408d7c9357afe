"""A real HTCondor pool on loopback, in namespaces of its own, with the product installed from its wheel."""

import itertools
import json
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

import psutil

from tests.support import PROJECT
from tests.support.waiting import wait_for

from . import image
from .layers import stacked

IDLE, RUNNING, REMOVED, COMPLETED, HELD, SUSPENDED = 1, 2, 3, 4, 5, 7
HOME = "/home/jobuser"
HOLD_POLICY = """
periodic_hold = ChirpWatchdogStuck
periodic_hold_reason = ChirpWatchdogReason
periodic_hold_subcode = ChirpWatchdogCode
"""
# The shipped file gives a starter before 24.9 no hook. These pools have neither cgroups nor local jobs to lose by one.
_HOOK_ANYWAY = f"""
WATCHDOG_HOOK_UPDATE_JOB_INFO = {image.VENV}/libexec/condor_watchdog_hook
STARTER_DEFAULT_JOB_HOOK_KEYWORD = WATCHDOG
HasWatchdog = true
STARTD_ATTRS = $(STARTD_ATTRS) HasWatchdog
"""
_DAEMONS = ("master", "shared_port", "collector", "negotiator", "schedd", "startd")
_HERE = Path(__file__).parent
_PATH = "PATH=/usr/local/bin:/usr/sbin:/usr/bin"


def on_first_run(flag, script):
    """Shell text that later runs skip. The flag is a file name that no other job of the pool uses."""
    return f"[ -e {HOME}/{flag} ] || {{ touch {HOME}/{flag}; {script}; }}\n"


def ended_well(ad):
    """The last results are clean, unless the job exited in the very instant of a tick."""
    problem = ad.get("ChirpWatchdogProblem")
    return ad["ChirpWatchdogState"] == "ok" if problem is None else problem.endswith("is not running")


class Pool:
    """Use as a context manager. `shipped` names the roles that are set up, by a copy of their file or `install`.

    `via` is "hook" or "sweep". Without it the route is `install`'s default, which on Debian 13 is the sweep.
    `cgroup` is one of the test's own. The pool sees it as /sys/fs/cgroup/unified, for its jobs to make theirs in;
    with a BASE_CGROUP in `config` it is the root of the pool's hierarchy, for HTCondor to do that.
    A `stock` pool has HTCondor's own intervals, slots and security, and `install`'s default route.
    `packages` are installed by pip, in /opt/packages.
    """

    running: ClassVar[list] = []

    def __init__(
        self, shipped=("execute",), config="", before_start=None, cgroup="", via=None, stock=False, packages=()
    ):
        self._setup, self._packages = (shipped, config, before_start, cgroup), packages
        self._via = os.environ.get("CONDOR_VIA") if via is None and not stock else via
        self._config_files = ["stock.conf"] if stock else ["stock.conf", "pool.conf", "intervals.conf"]
        self._names = itertools.count(1)
        self._boot = self._work = None

    def __enter__(self):
        try:
            self._start(*self._setup)
        except BaseException:
            self.__exit__()
            raise
        self.running.append(self)
        return self

    def __exit__(self, *_):
        if self in self.running:
            self.running.remove(self)
        if self._boot:
            self._boot.communicate()
        if self._work:
            shutil.rmtree(self._work)

    def _start(self, shipped, config, before_start, cgroup):
        base = stacked(image.trees(self._packages))
        self._work = tempfile.mkdtemp(prefix="work-", dir=image.cache_folder())
        namespaces = ["unshare", "--mount", "--pid", "--net", "--uts", "--ipc", "--fork", "--kill-child"]
        self._boot = subprocess.Popen(
            [*namespaces, "env", "-i", _PATH, "bash", _HERE / "boot.sh", base, self._work, cgroup],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            umask=0o22,
        )
        assert self._boot.stdout.readline() == b"ready\n"
        self._first = psutil.Process(self._boot.pid).children()[0]
        self.wheel = "/srv/" + next(self.path("/srv").glob("*.whl")).name
        basics = "".join((_HERE / name).read_text() for name in self._config_files)
        self.write("/etc/condor/config.d/10-pool.conf", basics + config + "\n")
        self.version = tuple(map(int, self.root("condor_version").stdout.split()[1].split(".")))
        self.route = self._via or ("hook" if self.version >= (24, 9) else "sweep")
        if self._via == "sweep":
            self.write("/etc/condor/config.d/20-route.conf", "WATCHDOG_ALWAYS_SWEEP = true\n")
        for role in shipped:
            path = f"/etc/condor/config.d/99-watchdog-{role}.conf"
            if (role, self.route) != ("execute", "hook"):
                self.write(path, (PROJECT / f"condor_config.d/99-watchdog-{role}.conf").read_text())
                continue
            self.root("condor_watchdog install --role execute")  # nothing else closes the hook
            if self.version < (24, 9):
                self.write(path, _HOOK_ANYWAY)
        shutil.copytree(PROJECT / "examples", self.path(f"{HOME}/examples"))
        self.root(f"chown -R jobuser: {HOME}")
        if before_start:
            before_start(self)
        if "BASE_CGROUP" in config:
            assert cgroup
            self.root("busybox mount --bind /sys/fs/cgroup/unified /sys/fs/cgroup; chmod 755 /sys/fs/cgroup")
            self.root("echo $$ > /sys/fs/cgroup/cgroup.procs; unshare --cgroup condor_master")
        elif cgroup:  # a job may move only within the part of the hierarchy that is its user's
            self.root("cd /sys/fs/cgroup/unified; chown -R jobuser .; echo $$ > cgroup.procs; condor_master")
        else:
            self.root("condor_master")
        self.wait_for_execute_point("ep1")
        wait_for(lambda: self.user("condor_q", check=False).returncode == 0, "the schedd", 60, 0.3)

    def add_execute_point(self, through="", **knobs):
        """A second master and startd, named ep2. Returns the master's pid in the pool."""
        folders = " ".join(f"/ep2/{name}/condor" for name in ("log", "spool", "run", "lock"))
        self.root(f"install -d -o condor -g condor {folders} /ep2/lib/condor/execute")
        daemons = "MASTER,STARTD" + ",WATCHDOG" * (self.route == "sweep")
        knobs = {"LOCAL_DIR": "/ep2", "NETWORK_HOSTNAME": "ep2", "DAEMON_LIST": daemons, **knobs}
        knobs |= {"USE_SHARED_PORT": "false", "SEC_USE_FAMILY_SESSION": "false"}  # it shares an address with ep1
        environment = " ".join(f"_CONDOR_{name}='{value}'" for name, value in knobs.items())
        self.root(f"{environment} {through} condor_master -pidfile /ep2/run/condor/pid")
        self.wait_for_execute_point("ep2")
        return int(self.read("/ep2/run/condor/pid"))

    def build_image(self, folder):
        """For Apptainer, with BusyBox alone."""
        self.root(
            "set -e; mkdir -p /srv/busybox/bin /srv/busybox/srv; cp /usr/bin/busybox /srv/busybox/bin\n"
            "chroot /srv/busybox /bin/busybox --install /bin\n"
            f"{image.APPTAINER}/bin/apptainer build --sandbox {folder} /srv/busybox; chmod -R a+rX {folder}"
        )

    def start_fuse_server(self, through=""):
        """It serves /data/data.log, hangs at SIGUSR1 and goes on at SIGUSR2. Returns its pid in the pool."""
        shutil.copy(PROJECT / "tests/support/fuse_server.py", self.path("/srv"))
        self.root(
            "mknod /dev/fuse c 10 229; mkdir /data; echo data | tee /data/data.log > /srv/backing\n"
            f"(sleep 9999 | {through} python3 /srv/fuse_server.py /data /srv/backing 0 &\n"
            "echo $! > /srv/pid) &> /srv/said"
        )
        wait_for(lambda: "mounted" in self.read("/srv/said"), lambda: self.read("/srv/said"))
        return int(self.read("/srv/pid"))

    def wait_for_execute_point(self, name):
        wait_for(lambda: name in self.root("condor_status -af Machine", check=False).stdout, name, 90, 0.3)

    def sweep_round(self, log_folder="/var/log/condor"):
        """What the sweep noted of its latest round; empty before the first."""
        path = self.path(f"{log_folder}/.watchdog_round")
        return json.loads(path.read_text()) if path.exists() else {}

    def await_rounds(self, count):
        def latest():
            return self.sweep_round().get("began")

        for _ in range(count):
            earlier = latest()
            wait_for(lambda: latest() != earlier, "a round of the sweep", 90, 0.2)

    def daemon_pids(self):
        """By name, on a pool with one master. A daemon's forked workers bear its name, and so are left out."""
        table = [line.split() for line in self.root("ps -e -o pid=,ppid=,stat=,comm=").stdout.splitlines()]
        names = {pid: name for pid, _, state, name, *_ in table if state[0] != "Z"}
        own = {names[pid]: int(pid) for pid, parent, *_ in table if pid in names and names.get(parent) != names[pid]}
        return {name: own[comm] for name in _DAEMONS if (comm := f"condor_{name}"[:15]) in own}

    def config_files(self):
        """Without known_hosts, which the daemons write when they like."""
        paths = (path for path in self.path("/etc/condor").rglob("*") if path.name != "known_hosts")
        return {str(path): path.read_bytes() for path in paths if path.is_file()}

    def startd_says(self, attributes):
        """The lines that its slots give. The collector of a stock pool is minutes behind."""
        address = "$(head -1 /var/log/condor/.startd_address)"
        return set(self.root(f'condor_status -direct "{address}" -af {attributes}').stdout.splitlines())

    def deaths(self):
        """What the logs say of daemons that the master has lost."""
        lost = "grep -hE 'died due to|exited with status [1-9]' MasterLog"
        why = "grep -hE -A8 'ERROR \"|Caught signal' SchedLog StartLog NegotiatorLog CollectorLog"
        return self.root(f"cd /var/log/condor; {lost} && {why}", check=False).stdout

    def path(self, inside):
        return Path(f"/proc/{self._first.pid}/root{inside}")

    def read(self, inside):
        return self.path(inside).read_text(errors="replace")

    def write(self, inside, text, mode=0o644):
        self.path(inside).write_text(text)
        self.path(inside).chmod(mode)

    def root(self, script, check=True):
        return self._run([], "/", script, check)

    def user(self, script, folder=HOME, check=True, name="jobuser"):
        return self._run(["setpriv", f"--reuid={name}", f"--regid={name}", "--init-groups"], folder, script, check)

    def _run(self, become, folder, script, check):
        enter = ["nsenter", f"--target={self._first.pid}", "--mount", "--pid", "--net", "--uts", "--ipc"]
        command = [*enter, *become, "env", "-i", "-C", folder, _PATH, "LANG=C.UTF-8", "bash", "-c", script]
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=180, umask=0o22
        )
        assert not check or done.returncode == 0, f"{script}:\n{done.stdout}{done.stderr}"
        return done

    def new_folder(self):
        folder = f"{HOME}/job{next(self._names)}"
        self.user(f"mkdir {folder}")
        return folder

    def prepare(self, script, commands, files=None):
        """A folder with job.sh and job.sub. The job transfers its files, unless `commands` says otherwise."""
        folder = self.new_folder()
        self.write(f"{folder}/job.sh", f"#!/bin/sh\n{script}\n", 0o755)
        for name, text in (files or {}).items():
            self.write(f"{folder}/{name}", text, 0o755)
        basics = "executable = job.sh\noutput = out\nerror = err\nlog = events\nshould_transfer_files = YES\n"
        self.write(f"{folder}/job.sub", f"{basics}{commands}\nqueue\n")
        self.root(f"chown -R jobuser: {folder}")
        return folder

    def submit(self, script, commands, files=None):
        return self.submit_file(self.prepare(script, commands, files), "job.sub")

    def submit_worker(self, commands):
        """A healthy job that notes each of its starts, and works until it is told to finish."""
        work = 'echo started >> "$1/starts"; until [ -e "$1/finish" ]; do echo step $((i += 1)); sleep 1; done'
        folder = self.prepare(work, commands)
        return self.submit_file(folder, "job.sub", f"arguments={folder}")

    def submit_file(self, folder, name, options=""):
        answer = self.user(f"condor_submit {options} {name}", folder).stdout
        return PoolJob(self, int(re.search(r"cluster (\d+)", answer)[1]), folder)

    def submit_dag(self, folder, name):
        answer = self.user(f"condor_submit_dag {name}", folder).stdout
        return PoolJob(self, int(re.search(r"cluster (\d+)", answer)[1]), folder)

    def copy_examples(self):
        folder = self.new_folder()
        self.user(f"cp -r {HOME}/examples/. {folder}")
        return folder

    def submit_example(self, name, options=""):
        return self.submit_file(self.copy_examples(), name, options)

    def ads(self, constraint):
        """From the queue, else from the history."""
        for tool in ("condor_q -allusers", "condor_history"):
            text = self.user(f"{tool} -json -constraint '{constraint}'", check=False).stdout.strip()
            if text and (ads := json.loads(text, strict=False)):
                return ads
        return []

    def processes_under(self, pid_in_pool):
        """That process and its descendants, as the host knows them."""
        for process in self._first.children(recursive=True):
            try:
                status = Path(f"/proc/{process.pid}/status").read_text()
            except OSError:
                continue
            if re.search(r"NSpid:\s+\d+\s+(\d+)", status)[1] == str(pid_in_pool):
                return [process, *process.children(recursive=True)]
        raise LookupError(pid_in_pool)


class PoolJob:
    patience, step = 150, 0.5

    def __init__(self, pool, cluster, folder):
        self.pool, self.cluster, self.folder = pool, cluster, folder
        self.id = f"{cluster}.0"

    def nodes(self):
        """For a DAG, once it has one; the oldest first."""
        ads = wait_for(lambda: self.pool.ads(f"DAGManJobId == {self.cluster}"), "a node", self.patience, self.step)
        return [PoolJob(self.pool, cluster, self.folder) for cluster in sorted(ad["ClusterId"] for ad in ads)]

    def ad(self):
        return (self.pool.ads(f"ClusterId == {self.cluster} && ProcId == 0") or [{}])[0]

    def wait(self, condition, what, seconds=None):
        def describe():
            told = ("Chirp", "Hold", "JobStatus", "Num", "Exit", "Vacate", "Remote")
            return f"{what}: { ({name: value for name, value in self.ad().items() if name.startswith(told)}) }"

        return wait_for(
            lambda: ad if (ad := self.ad()) and condition(ad) else None, describe, seconds or self.patience, self.step
        )

    def running(self):
        return self.wait(lambda ad: ad["JobStatus"] == RUNNING and ad["NumJobStarts"] > 0, "the start")

    def wait_until_it_works(self):
        """For a worker. A stock schedd learns of the start only minutes later."""
        wait_for(lambda: "starts" in self.files(), "the start", self.patience, self.step)

    def finish_its_only_run(self):
        """For a worker."""
        self.signal("finish")
        ad = self.completed()
        assert (self.read("starts"), ad["NumJobStarts"]) == ("started\n", 1)
        return ad

    def _settled(self):
        return self.wait(lambda ad: ad["JobStatus"] in (HELD, COMPLETED, REMOVED), "a hold or the end")

    def held(self):
        """Held by the watchdog, once the shadow has written all that it knows."""
        ad = self._settled()
        assert ad["JobStatus"] == HELD and 7001 <= ad["HoldReasonSubCode"] < 7100, (
            ad.get("HoldReason"),
            self.events(),
        )
        return self.wait(lambda ad: "RemoteHost" not in ad, "the shadow's end")

    def completed(self, holds=0):
        ad = self._settled()
        assert (ad["JobStatus"], ad.get("ExitCode")) == (COMPLETED, 0), (ad.get("HoldReason"), self.events())
        assert bool(ad.get("NumHolds")) == bool(holds)
        return ad

    def read(self, name):
        return self.pool.read(f"{self.folder}/{name}")

    def copy(self, suffix=""):
        """The text of each file in its copy, by its name there."""
        top = self.pool.path(f"{self.folder}/watchdog.{self.id}{suffix}")
        texts = {}
        for each in filter(Path.is_file, top.rglob("*")):
            with suppress(FileNotFoundError):  # a file that is arriving gets its real name at any moment
                texts[str(each.relative_to(top))] = each.read_text("latin-1")
        return texts

    def events(self):
        return "".join(path.read_text() for path in self.pool.path(self.folder).glob("*events"))

    def files(self):
        return sorted(path.name for path in self.pool.path(self.folder).iterdir())

    def signal(self, name):
        """Tell the job's script something, by a file in the submit folder."""
        self.pool.write(f"{self.folder}/{name}", "")
