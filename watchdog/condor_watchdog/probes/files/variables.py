"""The values of the variables in the job's file names. They come from the job, since our environment is a daemon's."""

import os
import re
from dataclasses import dataclass, field

from ...condor.job import Job
from ...linux.discovery import is_launcher
from ...settings import kinds
from ...settings.expansion import expand_braces, variables_in
from ...settings.paths import words_of
from ...settings.setting import Options
from ..base import FileProbe, Scene
from ..presence import Presence
from ..processes.probe import sample_of

_MOST_PROCESSES = 20


@dataclass(eq=False, repr=False)
class Values:
    """Only of the variables that are used. They are kept, since a process may overwrite its environment, or exit."""

    by_name: dict[str, str] = field(default_factory=dict)


class Variables(FileProbe[Values, Values]):
    """It looks in a helper, since reading `environ` waits for a process that waits for a dead mount."""

    name = "variables"
    subject = "The job's environment"
    reading_kind = memory_kind = Values

    @classmethod
    def is_wanted(cls, options: Options) -> bool:
        return bool(used_variables(options))

    def look(self, scene: Scene, memory: Values) -> Values:
        if not scene.local_only:
            memory.by_name.update(_of_the_payload(scene, used_variables(scene.options)))
        return Values(before_start(scene.job, scene.options) | memory.by_name)


def used_variables(options: Options) -> set[str]:
    names = [name for setting, value in options.values.items() if setting.kind is kinds.PATHS for name in value]
    words = [word for name in names if "$" in name or "~" in name for word in words_of(name)]
    return {variable for word in words for each in expand_braces(word) for variable in variables_in(each)}


def before_start(job: Job, options: Options) -> dict[str, str]:
    """As far as the ad tells, which lacks what the starter adds."""
    used = used_variables(options)
    if not used:
        return {}
    folders = {"_CONDOR_SCRATCH_DIR": job.scratch, "_CONDOR_JOB_IWD": job.iwd, "PWD": job.iwd}
    # With no HOME, as under HTCondor 23, a shell asks the user database.
    return _home_folders(used) | _pick(used, folders | parse_environment(job.ad.string("Environment")))


def parse_environment(text: str) -> dict[str, str]:
    """As an ad has it: blanks part the entries, single quotes protect blanks, and a doubled one stands for itself."""
    entries = re.findall(r"(?:'[^']*'|[^\s'])+", text)
    plain = (re.sub(r"'((?:[^']|'')*)'", lambda found: found[1].replace("''", "'"), entry) for entry in entries)
    return {name: value for name, _, value in (entry.partition("=") for entry in plain)}


def _pick(used: set[str], environment: dict[str, str]) -> dict[str, str]:
    return {name: value for name in used if (value := environment.get("HOME" if name == "~" else name))}


def _home_folders(used: set[str]) -> dict[str, str]:
    import pwd

    folders = {}
    for name in (name for name in used if name.startswith("~")):
        try:
            folders[name] = (pwd.getpwnam(name[1:]) if name[1:] else pwd.getpwuid(os.getuid())).pw_dir
        except (KeyError, ValueError):
            continue
    return folders


def _of_the_payload(scene: Scene, used: set[str]) -> dict[str, str]:
    """A container's runtime has the host's names for things. What a script exports shows only in its children."""
    attendance, sample = scene.readings.find(Presence), sample_of(scene.readings)
    if attendance is None or attendance.first is None or attendance.out_of_sight:
        return {}
    pids = [each.pid for each in (sample.processes if sample else []) if not is_launcher(each.name)]
    values: dict[str, str] = {}
    for pid in pids[:_MOST_PROCESSES] or [scene.job.pid]:
        entries = os.fsdecode(scene.proc.read_all(f"{pid}/environ")).split("\0")
        values = _pick(used, {name: value for name, _, value in (entry.partition("=") for entry in entries)}) | values
        if values.keys() >= used:
            break
    return values
