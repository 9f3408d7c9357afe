"""The values of the variables in the job's file names. They come from the job, since our environment is a daemon's."""

import os
import pwd
import re
from dataclasses import dataclass, field

from ...condor.job import Job
from ...linux.orphans import is_launcher
from ...settings import kinds
from ...settings.paths import expand_braces, variables_in, words_of
from ...settings.spec import Options
from ..base import FileProbe, ProbeContext
from ..liveness import LivenessProbe
from ..processes.probe import sample_of

_MOST_PROCESSES = 20


@dataclass(eq=False, repr=False)
class VariableValues:
    """The values of the variables that are used. They are kept, since a process may overwrite them, or exit."""

    by_name: dict[str, str] = field(default_factory=dict)


class VariableProbe(FileProbe[VariableValues, VariableValues]):
    """Reads the variables in a helper, since `environ` waits for a process that waits for a dead mount."""

    name = "variables"
    subject = "The job's environment"
    reading_type = state_type = VariableValues

    @classmethod
    def is_wanted(cls, options: Options) -> bool:
        return bool(used_variables(options))

    def collect(self, context: ProbeContext, memory: VariableValues) -> VariableValues:
        if not context.local_only:
            memory.by_name.update(_of_the_payload(context, used_variables(context.options)))
        return VariableValues(before_start(context.job, context.options) | memory.by_name)


def used_variables(options: Options) -> set[str]:
    names = [name for setting, value in options.values.items() if setting.kind is kinds.PATHS for name in value]
    words = [word for name in names if "$" in name or "~" in name for word in words_of(name)]
    return {variable for word in words for each in expand_braces(word) for variable in variables_in(each)}


def before_start(job: Job, options: Options) -> dict[str, str]:
    """Returns the variables as far as the ad tells, which lacks what the starter adds."""
    used = used_variables(options)
    if not used:
        return {}
    folders = {"_CONDOR_SCRATCH_DIR": job.scratch, "_CONDOR_JOB_IWD": job.iwd, "PWD": job.iwd}
    # With no HOME, as under HTCondor 23, a shell asks the user database.
    return _home_folders(used) | _pick(used, folders | parse_environment(job.ad.string("Environment")))


def parse_environment(text: str) -> dict[str, str]:
    """Returns an ad's environment: blanks part the entries, and single quotes protect blanks and a doubled quote."""
    entries = re.findall(r"(?:'[^']*'|[^\s'])+", text)
    plain = (re.sub(r"'((?:[^']|'')*)'", lambda found: found[1].replace("''", "'"), entry) for entry in entries)
    return {name: value for name, _, value in (entry.partition("=") for entry in plain)}


def _pick(used: set[str], environment: dict[str, str]) -> dict[str, str]:
    return {name: value for name in used if (value := environment.get("HOME" if name == "~" else name))}


def _home_folders(used: set[str]) -> dict[str, str]:
    folders = {}
    for name in (name for name in used if name.startswith("~")):
        try:
            folders[name] = (pwd.getpwnam(name[1:]) if name[1:] else pwd.getpwuid(os.getuid())).pw_dir
        except (KeyError, ValueError):
            continue
    return folders


def _of_the_payload(context: ProbeContext, used: set[str]) -> dict[str, str]:
    """Returns the payload's variables. A runtime has the host's, and what a script exports shows only in children."""
    liveness, sample = context.seen.find(LivenessProbe), sample_of(context.seen)
    if liveness is None or liveness.first is None or liveness.out_of_sight:
        return {}
    pids = [each.pid for each in (sample.processes if sample else []) if not is_launcher(each.name)]
    values: dict[str, str] = {}
    for pid in pids[:_MOST_PROCESSES] or [context.job.pid]:
        values = _pick(used, context.proc.environment(pid)) | values
        if values.keys() >= used:
            break
    return values
