"""What a tick needs to know of a job, from its ad and the hook's environment."""

from __future__ import annotations

import os
from collections.abc import Mapping

from .ad import Ad
from .chirp import Starter
from .quoting import Expression

_PARALLEL_UNIVERSE = 11
_VM_UNIVERSE = 13
_FIRST_NESTING_SHADOW = [25, 3]
RESULT_PREFIX = "ChirpWatchdog"


class Job:
    """One run of a job, at the moment of one tick."""

    def __init__(self, ad: Ad, environment: Mapping[str, str]) -> None:
        self.ad = ad
        self.id = ad.integer("ClusterId"), ad.integer("ProcId")
        self.name = "{}.{}".format(*self.id)
        self.start_date = ad.integer("JobCurrentStartDate")
        self.run = f"{ad.string('GlobalJobId')} {self.start_date}"
        self.completions = ad.integer("NumJobCompletions")
        self.pid = ad.integer("JobPid") if 0 < ad.integer("JobPid") < 2**31 else 0  # 0 before the job starts
        self.suspended = ad.string("JobState") == "Suspended"
        self.exited = ad.string("JobState") in ("Exited", "Checkpointed")
        self.killed = ad.string("JobState") == "Exited" and ad.flag("ExitBySignal")  # as a job that is held is

        self.chirp_config = environment.get("_CONDOR_CHIRP_CONFIG", "")
        scratch = environment.get("_CONDOR_SCRATCH_DIR", "")
        # It holds the state folder, and is empty where that would be the current folder.
        home = os.path.dirname(os.path.abspath(self.chirp_config)) if self.chirp_config else scratch
        self.home = home and _as_the_kernel_names(home)
        self.scratch = _as_the_kernel_names(scratch or home)
        self.iwd = self.scratch if _starts_in(ad, scratch or home) else os.path.abspath(ad.string("Iwd"))

        streams = ["" if ad.flag("Stream" + name) else ad.string(name) for name in ("Out", "Err")]
        self.stdout, self.stderr = (
            "" if name in ("", os.devnull) else os.path.join(self.iwd, name) for name in streams
        )
        files = list(filter(None, [self.stdout, self.stderr]))
        restarted = ad.integer("NumJobStarts") > 0 or ad.integer("NumJobMatches") > 1
        self.outputs = list(dict.fromkeys(files))  # stdout and stderr, where they are files
        self.transfers_files = self.iwd == self.scratch
        self.is_spooled = ad.text("SUBMIT_Iwd") is not None or ad.integer("StageInFinish") > 0
        self.output_hidden = len(files) < 2  # one of them is streamed or /dev/null
        self.streamed = [word for name, word in (("Out", "stdout"), ("Err", "stderr")) if _is_streamed(ad, name)]
        # They hold nothing of an earlier run.
        self.outputs_fresh = not _appends_output(ad) or (not restarted and ad.text("OriginalOut") is not None)
        self.receives_files = restarted or bool(ad.string("TransferInput"))  # other than the executable
        self.user_log = os.path.basename(ad.string("UserLog"))

        self.has_io_proxy = ad.flag("WantIOProxy")
        self.remote_updates = ad.flag("WantRemoteUpdates" if ad.text("WantRemoteUpdates") else "WantIOProxy")
        self.nests_updates = _nests_updates(ad)  # the starter passes delayed updates on as an ad within an ad
        self.earlier_results = [name[len(RESULT_PREFIX) :] for name in ad.names(RESULT_PREFIX)]

        self.earlier_hangs = ad.string(RESULT_PREFIX + "Hangs")
        self.slot = ad.string("RemoteHost").partition("@")[0]
        self.machine = ad.string("RemoteHost").split("@", 1)[-1] or os.uname().nodename  # as its startd is named
        self.out_of_sight = _out_of_sight(ad)  # what hides the payload, if anything
        # An image of Docker's may also be run by Apptainer.
        self.may_use_docker = self.out_of_sight == "Docker" or ad.flag("WantDockerImage")
        has_image = ad.string("ContainerImage") or ad.string("SingularityImage")
        self.container = bool(self.out_of_sight or ad.flag("WantContainer") or has_image or self.may_use_docker)

        parallel = ad.integer("JobUniverse") == _PARALLEL_UNIVERSE
        self.node = _node_setting(ad, "_CONDOR_PROCNO", ad.integer("Node")) if parallel else None
        self.nodes = _node_setting(ad, "_CONDOR_NPROCS", ad.integer("MaxHosts")) if parallel else 1
        # The shadow of a parallel job, which evaluates the policy, keeps JobStatus at 1.
        self.status_is_stale = parallel and ad.integer("JobStatus") == 1

        self.route = "hook"  # what has started this tick: "hook", "sweep" or "run"
        self.interval = 0.0  # between its ticks, where the route knows it
        self.long_interval = 0.0  # that the route offers a job that is plainly at work
        self.starter: Starter | None = None  # None under `run`, which has the job's rights and no more
        self.defers_for = 0.0  # it stands back if another route has ticked this run within so many seconds
        # For `run`, which starts the job itself and shares its output:
        self.launched: float | None = None
        self.is_killed_when_stuck = False
        self.shared_files: list[str] = []

    def current(self) -> Expression:
        """Returns an expression that is true only while this very run is going on."""
        running = "CurrentHosts > 0" if self.status_is_stale else "JobStatus == 2"
        run = f"JobCurrentStartDate == {self.start_date} && NumJobCompletions == {self.completions}"
        return Expression(f"{running} && {run}")


def _as_the_kernel_names(folder: str) -> str:
    """Returns a folder of the slot without the links in EXECUTE. The last part stays, since a job may replace that."""
    above, name = os.path.split(os.path.abspath(folder))
    return os.path.join(os.path.realpath(above), name)


def _starts_in(ad: Ad, scratch: str) -> bool:
    """Returns whether Iwd is that folder, though only one of the two names may have the links in EXECUTE resolved.

    Text decides, since Iwd may be on a dead mount. The starter sets OrigIwd where it has replaced Iwd.
    """
    iwd, scratch = os.path.abspath(ad.string("Iwd")), os.path.abspath(scratch)
    _, slot_prefix, rest = scratch.rpartition("/dir_")
    return iwd == scratch or bool(slot_prefix and ad.text("OrigIwd") and iwd.endswith(slot_prefix + rest))


def _is_streamed(ad: Ad, name: str) -> bool:
    return ad.flag("Stream" + name) and ad.string(name) != os.devnull


def _appends_output(ad: Ad) -> bool:
    """Returns whether the starter keeps old output, which it does only for jobs that may resume."""
    keeps = ad.text("DontAppend") is not None and not ad.flag("DontAppend")
    return keeps or ad.flag("WantFTOnCheckpoint") or ad.flag("WantCheckpointSignal")


def _nests_updates(ad: Ad) -> bool:
    """Returns whether updates are nested. The hook's ad shows that, and that of `run` only the shadow's version."""
    numbers = ad.string("ShadowVersion").removeprefix("$CondorVersion: ").split(".")[:2]
    version = [int(number) for number in numbers if number.isdecimal() and len(number) < 5]
    return ad.text("ChirpDelayedAttrs") is not None or version >= _FIRST_NESTING_SHADOW


def _out_of_sight(ad: Ad) -> str:
    if ad.integer("JobUniverse") == _VM_UNIVERSE:
        return "a virtual machine"
    return "Docker" if ad.flag("WantDocker") or (ad.string("DockerImage") and not ad.flag("WantContainer")) else ""


def _node_setting(ad: Ad, variable: str, default: int) -> int:
    """Returns a node's number or the count. `MaxHosts` counts one queue statement only, and the environment all."""
    for entry in ad.string("Environment").split():
        name, _, value = entry.partition("=")
        if name == variable and value.isascii() and value.isdigit() and len(value) < 8:
            return int(value)
    return default
