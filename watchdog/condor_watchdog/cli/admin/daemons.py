"""This machine's running daemons: whether they answer, and whether they come through a reconfig.

A daemon expands the knob that it is asked for, and exits if it cannot. So ask only for knobs that are known to expand.
"""

from __future__ import annotations

import os
import time
from typing import NamedTuple

from ... import limits
from ...linux.procfs import exists
from ...sweep.config import ToolError, run_tool
from ...sweep.startd import read_address
from ..terminal import CommandError
from . import machine

_CHILDREN = ("STARTD", "SCHEDD", "COLLECTOR")  # those that have an address file


class Daemon(NamedTuple):
    name: str
    address_file: str
    pid: int  # as it tells it: a master that has forked into the background tells its parent's
    is_in_sight: bool  # that pid is a process here
    read_config_at: int  # in nanoseconds; a daemon writes its address file anew at each reconfig

    def knob(self, name: str) -> str:
        """Returns the value that the daemon is running with."""
        try:
            return _ask(self.name, self.address_file, name)
        except ToolError as error:
            raise CommandError(f"the {self.name.lower()} no longer answers: {error}") from None


class Census(NamedTuple):
    """Both are by name, and are empty where the master does not run."""

    answering: dict[str, Daemon]
    silent: dict[str, str]  # with what went wrong


def take_census() -> Census:
    deadline = time.monotonic() + limits.TOOL_SECONDS  # a master that has just been started needs a moment
    while "MASTER" in (census := _ask_each()).silent and time.monotonic() < deadline:
        time.sleep(0.2)
    return census


def _ask_each() -> Census:
    census, listed = Census({}, {}), machine.listed_daemons()
    for name in ("MASTER", *filter(listed.__contains__, _CHILDREN)):
        try:
            census.answering[name] = _find(name, machine.knob(f"{name}_ADDRESS_FILE", name))
        except ToolError as error:
            if name == "MASTER" and not _master_has_its_lock():
                break
            census.silent[name] = str(error)
    return census


def reconfigure(before: Census) -> None:
    """Returns once each daemon that answered before has read the configuration, and still answers."""
    try:
        run_tool(["condor_reconfig"])
    except ToolError as error:
        raise CommandError(f"the master has not taken the reconfig: {error}") from None
    deadline = time.monotonic() + limits.RECONFIG_SECONDS
    for daemon in before.answering.values():
        while trouble := _reconfig_trouble(daemon):
            if time.monotonic() > deadline:
                raise CommandError(f"{limits.RECONFIG_SECONDS} s after the reconfig, {trouble}")
            time.sleep(0.2)


def cure(name: str) -> str:
    """Returns what to do about a daemon that does not answer. The master waits up to an hour between its tries."""
    start = "" if name == "MASTER" else f" `condor_on -daemon {name.lower()}` starts it at once."
    return f"See {machine.knob(f'{name}_LOG', name)}.{start}"


def _reconfig_trouble(before: Daemon) -> str:
    """Returns what may yet mend. Raises CommandError for what will not."""
    name = before.name.lower()
    try:
        now = _find(before.name, before.address_file)
    except ToolError as error:
        if not before.is_in_sight or exists(before.pid):
            return f"the {name} does not answer: {error}"
    else:
        if now.pid == before.pid:
            return f"the {name} has not read it" if now.read_config_at == before.read_config_at else ""
    raise CommandError(f"the {name} has died at the reconfig: see {machine.knob(f'{before.name}_LOG', before.name)}")


def _find(name: str, address_file: str) -> Daemon:
    # The time comes first: a daemon answers nothing during a reconfig, so the answer shows that it has come through.
    try:
        read_config_at = os.stat(address_file).st_mtime_ns
    except OSError:
        raise ToolError(f"it has left no address in {address_file}") from None
    if not (pid := _ask(name, address_file, "PID")).isdecimal():
        raise ToolError("it does not tell its pid")
    return Daemon(name, address_file, int(pid), exists(int(pid)), read_config_at)


def _ask(name: str, address_file: str, knob: str) -> str:
    # By its address, so that the collector need not be up.
    question = ["condor_config_val", "-address", read_address(address_file), f"-{name.lower()}", knob]
    return run_tool(question).strip()


def _master_has_its_lock() -> bool:
    """Returns whether a master runs. Its address file outlives a crash, and its lock does not."""
    path = machine.knob("MASTER_INSTANCE_LOCK", "MASTER") or f"{machine.knob('LOCK', 'MASTER')}/InstanceLock"
    try:
        lock = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        os.lockf(lock, os.F_TEST, 0)
    except OSError:
        return True
    finally:
        os.close(lock)
    return False
