"""Whether a configuration would end a daemon, found out before any file is changed."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ...condor.no_config import no_config
from ..terminal import CommandError
from . import machine
from .daemons import Census

# Each reader of the configuration, with the daemon that it belongs to.
_READERS = {
    "MASTER": "MASTER",
    "STARTD": "STARTD",
    "STARTER": "STARTD",
    "SCHEDD": "SCHEDD",
    "SHADOW": "SCHEDD",
    "COLLECTOR": "COLLECTOR",
    "NEGOTIATOR": "NEGOTIATOR",
}
# These are expanded for a job, and a failure then ends no daemon.
_TEMPLATE = re.compile(r"(?i)(JOB_TRANSFORM|JOB_ROUTER|SUBMIT_TEMPLATE)_(?!NAMES$)")
# Our file adds to these, and the startd exits if it cannot parse one.
_POLICY = (
    "START",
    "PREEMPT",
    "WANT_SUSPEND",
    "MAXJOBRETIREMENTTIME",
    "WANT_HOLD",
    "WANT_HOLD_SUBCODE",
    "WANT_HOLD_REASON",
)


def insist(planned: Mapping[Path, bytes | None], census: Census, roles: list[str]) -> None:
    if found := objection(planned, census, roles):
        raise CommandError(f"{found[0]}. Nothing was changed. {found[1]}")


def objection(planned: Mapping[Path, bytes | None], census: Census, roles: list[str]) -> tuple[str, str] | None:
    """Returns what would end a daemon once these files are in place, and the cure."""
    wanted = {"MASTER", *machine.listed_daemons(), *(machine.DAEMONS[role] for role in roles)}
    for reader, daemon in _READERS.items():
        if daemon not in wanted:
            continue
        with _staged(planned, reader) as folder:
            faults = _faults(reader)
            places = {name: machine.origin(name, reader).replace(folder, "") for name in faults}
        for name, fault in faults.items():
            # Sites share files between roles, so a daemon may live with a broken knob that it never reads.
            may_be_unread = "WATCHDOG" not in name and name not in _POLICY and machine.expansion_error([name], reader)
            if not may_be_unread or _has_unread_edits(census, daemon):
                other_way = " Or, if no daemon reads it, run condor_reconfig first." if may_be_unread else ""
                problem = f"the {reader.lower()} could exit on {name} in {places[name]}: {fault}"
                return problem, f"Correct it.{other_way}"
    return None


@contextmanager
def _staged(planned: Mapping[Path, bytes | None], reader: str) -> Iterator[str]:
    """Has HTCondor's tools read the planned files in place of the real ones. Yields what precedes each copy's path."""
    if not (ours := {path: text for path, text in planned.items() if path.name in machine.FILE_NAMES.values()}):
        yield ""
        return
    sources = _sources_with(list(ours), reader)
    with tempfile.TemporaryDirectory(prefix="condor_watchdog-") as folder:
        lines = [f"CONFIG_ROOT = {machine.knob('CONFIG_ROOT')}"]
        for source in sources:
            if Path(source) not in ours:
                lines += [f"include : {source}"] if source.endswith("|") or os.path.exists(source) else []
            elif (text := ours[Path(source)]) is not None:
                copy = Path(f"{folder}/{source}")
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(text)
                lines.append(f"include : {copy}")
        Path(folder, "root").write_text("\n".join([*lines, "LOCAL_CONFIG_DIR =", "LOCAL_CONFIG_FILE =", ""]))
        with no_config(instead=f"{folder}/root"):
            yield folder


def _sources_with(paths: list[Path], reader: str) -> list[str]:
    """Returns the sources in HTCondor's order, with a place for each of these files of the last folder."""
    sources, folders = machine.config_sources(reader), list(map(Path, machine.words("LOCAL_CONFIG_DIR")))
    for path in paths:
        if path not in map(Path, sources):
            in_folders = [(place, it) for place, it in enumerate(map(Path, sources)) if it.parent in folders]
            earlier = [place for place, source in in_folders if source.parent != path.parent or source.name < path.name]
            sources.insert(max(earlier, default=0) + 1, str(path))
    return sources


def _faults(reader: str) -> dict[str, str]:
    """Returns what is wrong with each knob that this daemon could not take."""
    faults = _expansion_faults([name for name in machine.knob_names(reader) if not _TEMPLATE.match(name)], reader)
    for name in _POLICY if reader == "STARTD" else ():
        if name not in faults and not machine.is_expression(name, reader):
            faults[name] = "it is no ClassAd expression"
    return faults


def _expansion_faults(names: list[str], reader: str) -> dict[str, str]:
    """HTCondor's error does not name the knob, so that is found by halving."""
    if not (error := machine.expansion_error(names, reader)):
        return {}
    if half := len(names) // 2:
        return _expansion_faults(names[:half], reader) | _expansion_faults(names[half:], reader)
    return {names[0]: error}


def _has_unread_edits(census: Census, daemon: str) -> bool:
    """Returns whether the site has changed its files since the daemon read them. Our reconfig would bring that in."""
    if not (running := census.answering.get(daemon)):
        return False
    files = (Path(source) for source in machine.config_sources(daemon) if os.path.isfile(source))
    theirs = (file for file in files if file.name not in machine.FILE_NAMES.values())
    return any(file.stat().st_ctime_ns > running.read_config_at for file in theirs)
