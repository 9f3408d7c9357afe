"""Puts `install`'s files into effect and sees that they work, or takes them back."""

from __future__ import annotations

import time
from contextlib import suppress

from ...sweep.config import CONTAINER_ATTRIBUTES, RUN_ATTRIBUTES
from ..terminal import CommandError, complain
from . import closed_hook, config_trial, daemons, machine, routes
from .config_changes import Changes

Setting = tuple[str, str, str]  # a knob, the daemon that reads it, and what its value must contain


def activate(changes: Changes, before: daemons.Census, route: str, roles: list[str]) -> None:
    settings = _settings(route, "access" in roles)
    old_fault = config_trial.objection({}, before, roles) if before.answering else None
    changes.apply(lambda: _verify_files(settings, route))
    if not before.answering:
        return
    try:
        began = time.time()
        daemons.reconfigure(before)
        _verify_daemons(settings, before)
        if route == "sweep":
            routes.end_earlier_sweep()
            if "STARTD" in before.answering:
                routes.await_round(routes.installed(routes.SWEEP), began)
    except CommandError as error:
        raise CommandError(f"{error}. {_take_back(changes, old_fault)}") from None
    except BaseException:
        complain(_take_back(changes, old_fault))
        raise


def _take_back(changes: Changes, old_fault: tuple[str, str] | None) -> str:
    """Returns what to tell the admin."""
    changes.take_back()
    if old_fault:
        return f"The old files are back. No daemon was told of them, since {old_fault[0]}."
    with suppress(CommandError):  # a master that has refused the first reconfig still has the old settings
        daemons.reconfigure(daemons.take_census())
    return "The old files are back."


def _settings(route: str, access: bool) -> list[Setting]:
    settings = [("SYSTEM_PERIODIC_HOLD_NAMES", "SCHEDD", "Watchdog")] if access else []
    if route == "hook":
        settings.append(("WATCHDOG_SWEEPS", "MASTER", "false"))
        settings.append((machine.keyword_in_effect()[0], "STARTER", machine.KEYWORD))
        settings.append((machine.HOOK_KNOB, "STARTER", str(closed_hook.closed_path(routes.installed(routes.HOOK)))))
    elif route == "sweep":
        settings.append(("DAEMON_LIST", "MASTER", machine.SWEEP_KNOB))
        settings.append((machine.SWEEP_KNOB, "MASTER", str(routes.installed(routes.SWEEP))))
        settings += [("STARTD_JOB_ATTRS", "STARTD", name) for name in RUN_ATTRIBUTES + CONTAINER_ATTRIBUTES]
    return settings


def _verify_files(settings: list[Setting], route: str) -> None:
    """A file that is read after ours may undo it."""
    for name, daemon, value in settings:
        if value.lower() not in machine.knob(name, daemon).lower():
            name = machine.ALWAYS_SWEEP if name == "WATCHDOG_SWEEPS" else name
            raise CommandError(
                f"{name} is set in {machine.origin(name, daemon)}, which would undo our file. "
                f"Nothing was changed. Remove that line, or move it to an earlier file in {machine.config_folder()}."
            )
    if route and not routes.hook_is_safe() and (names := routes.knobs_with_our_hook()):
        raise CommandError(
            f"{routes.HOOK_HARM}. Nothing was changed. Remove {names[0]} from {machine.origin(names[0])}."
        )


def _verify_daemons(settings: list[Setting], before: daemons.Census) -> None:
    """A daemon's environment may name other files, or override a knob. A starter inherits the startd's."""
    for name, reader, value in settings:
        daemon = before.answering.get("STARTD" if reader == "STARTER" else reader)
        if daemon and value.lower() not in daemon.knob(name).lower():
            raise CommandError(
                f"the running {daemon.name.lower()} lacks {value} in its {name}: "
                "look for CONDOR_CONFIG or that knob in its environment"
            )
