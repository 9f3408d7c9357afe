"""What the sweep takes from HTCondor's configuration."""

from __future__ import annotations

import os
import signal
import subprocess
from contextlib import suppress
from typing import NamedTuple

from .. import limits
from ..condor.ad import Ad
from ..linux.children import limit_memory
from ..linux.procfs import Proc
from ..text import error_text

CONTAINER_ATTRIBUTES = ("WantContainer", "ContainerImage", "SingularityImage", "WantDocker", "DockerImage")
RUN_ATTRIBUTES = ("JobPid", "JobState", "JobCurrentStartDate", "NumJobCompletions")
_LONGEST_DEFAULT_INTERVAL, _HOOKS_INTERVAL = 60, 300
_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 0.1, 86400
_TOOL_BYTES = 64 * limits.MIB


class ToolError(Exception):
    """One of HTCondor's tools gave no answer."""


class TooLarge(ToolError):
    """The answer is past the limit on its size, or on the tool's memory."""


class Config(NamedTuple):
    program: str  # what the master would start now
    tools: str
    log_folder: str
    execute_folder: str
    address_file: str
    job_attributes: list[str]  # those that the startd copies from a job's ad to its slot's
    interval: float
    update_interval: float
    mistakes: list[str]

    @property
    def long_rounds(self) -> int:
        """The rounds between two ticks of a job that is plainly at work, which make an interval of the hook's."""
        return max(1, int(min(self.update_interval, _HOOKS_INTERVAL) / self.interval))

    def lacks(self, names: tuple[str, ...]) -> list[str]:
        copied = {name.lower() for name in self.job_attributes}
        return [name for name in names if name.lower() not in copied]


def tools_beside(daemon_pid: int) -> str:
    """Returns the folder of the daemon's tools, since a glidein's HTCondor is on no PATH."""
    daemons = os.path.dirname(Proc().link(f"{daemon_pid}/exe"))
    folders = [os.path.join(os.path.dirname(daemons), "bin"), daemons] if daemons else []
    return next((folder for folder in folders if os.path.exists(os.path.join(folder, "condor_config_val"))), "")


def read_own_config(daemon_pid: int) -> Config:
    """Returns the sweep's configuration. A pilot may have no tools, so its startd puts the intervals in variables."""
    try:
        return read_config(tools_beside(daemon_pid))
    except ToolError:
        if os.getuid() == 0 or not daemon_pid:
            raise

    def seconds(name: str, default: float) -> float:
        text, number = os.environ.get(f"CONDOR_{name}", ""), None
        with suppress(ValueError):
            number = Ad().evaluate(text) if text else default
        return _checked(name, text, number, default, mistakes)

    mistakes: list[str] = []
    update_interval = seconds("STARTER_UPDATE_INTERVAL", _HOOKS_INTERVAL)
    interval = seconds("WATCHDOG_INTERVAL", min(_LONGEST_DEFAULT_INTERVAL, update_interval))
    log_folder = Proc().link(f"{daemon_pid}/cwd") or os.getcwd()  # every daemon works in its log folder
    return Config("", "", log_folder, "", "", [], interval, update_interval, mistakes)


def _checked(name: str, text: str, number: object, default: float, mistakes: list[str]) -> float:
    if isinstance(number, (int, float)) and _SHORTEST_INTERVAL <= number <= _LONGEST_INTERVAL:
        return number
    mistakes.append(f"{name} = {text} is no number of seconds up to a day, so {default:g} is used")
    return default


def read_config(tools: str = "") -> Config:
    def knob(name: str, daemon: str = "STARTD") -> str:
        return _expand(tools, f"$({name})", daemon)

    def seconds(name: str, daemon: str, default: float) -> float:
        if not (text := knob(name, daemon)):
            return default
        try:
            number = float(_expand(tools, f"$REAL({name})", daemon))
        except (ToolError, ValueError):
            number = 0
        return _checked(name, text, number, default, mistakes)

    mistakes: list[str] = []
    update_interval = seconds("STARTER_UPDATE_INTERVAL", "STARTER", _HOOKS_INTERVAL)
    return Config(
        program=knob("WATCHDOG", "MASTER"),
        tools=knob("BIN"),
        log_folder=knob("LOG"),
        execute_folder=knob("EXECUTE"),
        address_file=knob("STARTD_ADDRESS_FILE"),
        job_attributes=_expand(tools, "$(STARTD_JOB_ATTRS) $(SYSTEM_STARTD_JOB_ATTRS)").replace(",", " ").split(),
        interval=seconds("WATCHDOG_INTERVAL", "MASTER", min(_LONGEST_DEFAULT_INTERVAL, update_interval)),
        update_interval=update_interval,
        mistakes=mistakes,
    )


def _expand(tools: str, text: str, daemon: str = "STARTD") -> str:
    """Returns the text expanded. The tool expands only knobs, so it becomes one, and brackets keep it defined."""
    command = [os.path.join(tools, "condor_config_val"), "-subsystem", daemon, "WATCHDOG_QUESTION"]
    return run_tool(command, _CONDOR_WATCHDOG_QUESTION=f"[{text}]").strip()[1:-1].strip()


def run_tool(command: list[str], most: int = limits.MIB, **variables: str) -> str:
    """Runs a tool, and returns its output, of at most so many bytes."""

    def bound() -> None:
        limit_memory(_TOOL_BYTES)
        signal.alarm(limits.TOOL_SECONDS)

    name, pipe = os.path.basename(command[0]), subprocess.PIPE
    try:
        tool = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, env=os.environ | variables, preexec_fn=bound
        )
    except OSError as error:
        raise ToolError(f"{name} cannot be run: {error_text(error)}") from None
    with tool:
        assert tool.stdout and tool.stderr
        if len(output := tool.stdout.read(most + 1)) > most:
            tool.kill()
        complaint = " ".join(os.fsdecode(tool.stderr.read(1 << 16)).split())
    if tool.returncode == -signal.SIGALRM:
        raise ToolError(f"{name} does not answer in {limits.TOOL_SECONDS} s")
    if len(output) > most or tool.returncode == -signal.SIGABRT:  # it aborts when its memory runs out
        raise TooLarge(f"the answer of {name} is too large")
    if tool.returncode:
        raise ToolError(f"{name} failed: {complaint[:300]}")
    return os.fsdecode(output)
