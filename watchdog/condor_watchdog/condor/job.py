"""What a tick needs to know of a job, from its ad and the hook's environment."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from .ad import Ad
from .quoting import Expression

_PARALLEL_UNIVERSE = 11
_VM_UNIVERSE = 13
_FIRST_NESTING_SHADOW = [25, 3]
RESULT_PREFIX = "ChirpWatchdog"


@dataclass(eq=False, repr=False)
class Job:
    """One run of a job, at the moment of one tick."""

    ad: Ad
    run: str
    start_date: int
    completions: int
    pid: int  # 0 before the job starts
    suspended: bool
    exited: bool
    killed: bool  # it has exited by a signal, as a job that is held does
    iwd: str
    scratch: str
    chirp_config: str
    home: str  # holds the state folder; empty where that would be the current folder
    outputs: list[str]  # stdout and stderr, where they are files
    output_hidden: bool  # one of them is streamed or /dev/null
    streamed: list[str]  # "stdout", "stderr" or both
    outputs_fresh: bool  # they hold nothing of an earlier run
    receives_files: bool  # files other than the executable are transferred to it
    user_log: str
    remote_updates: bool
    nests_updates: bool  # the starter passes delayed updates on as an ad within an ad
    container: bool
    out_of_sight: str  # what hides the payload, if anything
    node: int | None
    nodes: int
    status_is_stale: bool  # the shadow of a parallel job, which evaluates the policy, keeps JobStatus at 1
    earlier_results: list[str]
    route: str = "hook"  # what has started this tick: "hook", "sweep" or "run"
    defers_for: float = 0  # it stands back if another route has ticked this run within so many seconds
    # For `run`, which starts the job itself and shares its output:
    launched: float | None = None
    shared_files: list[str] = field(default_factory=list)

    def current(self) -> Expression:
        """True only while this very run is going on."""
        running = "CurrentHosts > 0" if self.status_is_stale else "JobStatus == 2"
        run = f"JobCurrentStartDate == {self.start_date} && NumJobCompletions == {self.completions}"
        return Expression(f"{running} && {run}")


def read_job(ad: Ad, environment: Mapping[str, str]) -> Job:
    chirp_config = environment.get("_CONDOR_CHIRP_CONFIG", "")
    scratch = environment.get("_CONDOR_SCRATCH_DIR", "")
    home = os.path.dirname(os.path.abspath(chirp_config)) if chirp_config else scratch
    iwd = os.path.abspath(ad.string("Iwd"))
    streams = ["" if ad.flag("Stream" + name) else ad.string(name) for name in ("Out", "Err")]
    files = [os.path.join(iwd, name) for name in streams if name not in ("", os.devnull)]
    restarted = ad.integer("NumJobStarts") > 0 or ad.integer("NumJobMatches") > 1
    parallel = ad.integer("JobUniverse") == _PARALLEL_UNIVERSE
    out_of_sight = _out_of_sight(ad)
    return Job(
        ad=ad,
        run=f"{ad.string('GlobalJobId')} {ad.integer('JobCurrentStartDate')}",
        start_date=ad.integer("JobCurrentStartDate"),
        completions=ad.integer("NumJobCompletions"),
        pid=ad.integer("JobPid") if 0 < ad.integer("JobPid") < 2**31 else 0,
        suspended=ad.string("JobState") == "Suspended",
        exited=ad.string("JobState") in ("Exited", "Checkpointed"),
        killed=ad.string("JobState") == "Exited" and ad.flag("ExitBySignal"),
        iwd=iwd,
        scratch=os.path.abspath(scratch or home),
        chirp_config=chirp_config,
        home=home,
        outputs=list(dict.fromkeys(files)),
        output_hidden=len(files) < 2,
        streamed=[word for name, word in (("Out", "stdout"), ("Err", "stderr")) if _is_streamed(ad, name)],
        outputs_fresh=not _appends_output(ad) or (not restarted and ad.text("OriginalOut") is not None),
        receives_files=restarted or bool(ad.string("TransferInput")),
        user_log=os.path.basename(ad.string("UserLog")),
        remote_updates=ad.flag("WantRemoteUpdates" if ad.text("WantRemoteUpdates") else "WantIOProxy"),
        nests_updates=_nests_updates(ad),
        container=bool(
            out_of_sight or ad.flag("WantContainer") or ad.string("ContainerImage") or ad.string("SingularityImage")
        ),
        out_of_sight=out_of_sight,
        node=_node_setting(ad, "_CONDOR_PROCNO", ad.integer("Node")) if parallel else None,
        nodes=_node_setting(ad, "_CONDOR_NPROCS", ad.integer("MaxHosts")) if parallel else 1,
        status_is_stale=parallel and ad.integer("JobStatus") == 1,
        earlier_results=[name[len(RESULT_PREFIX) :] for name in ad.names(RESULT_PREFIX)],
    )


def _is_streamed(ad: Ad, name: str) -> bool:
    return ad.flag("Stream" + name) and ad.string(name) != os.devnull


def _appends_output(ad: Ad) -> bool:
    """The starter truncates stdout and stderr, except for jobs that may resume."""
    keeps = ad.text("DontAppend") is not None and not ad.flag("DontAppend")
    return keeps or ad.flag("WantFTOnCheckpoint") or ad.flag("WantCheckpointSignal")


def _nests_updates(ad: Ad) -> bool:
    """The hook's ad shows the nested ad itself. The one that `run` reads has only the shadow's version."""
    numbers = ad.string("ShadowVersion").removeprefix("$CondorVersion: ").split(".")[:2]
    version = [int(number) for number in numbers if number.isdecimal() and len(number) < 5]
    return ad.text("ChirpDelayedAttrs") is not None or version >= _FIRST_NESTING_SHADOW


def _out_of_sight(ad: Ad) -> str:
    if ad.integer("JobUniverse") == _VM_UNIVERSE:
        return "a virtual machine"
    return "Docker" if ad.flag("WantDocker") or (ad.string("DockerImage") and not ad.flag("WantContainer")) else ""


def _node_setting(ad: Ad, variable: str, default: int) -> int:
    """`MaxHosts` counts the nodes of one queue statement only; the environment counts those of all."""
    for entry in ad.string("Environment").split():
        name, _, value = entry.partition("=")
        if name == variable and value.isascii() and value.isdigit() and len(value) < 8:
            return int(value)
    return default
