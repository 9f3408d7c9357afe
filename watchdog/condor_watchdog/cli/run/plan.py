"""Makes a job of a command: from flags and a submit file, and inside HTCondor from the job's own ad."""

from __future__ import annotations

import argparse
import os
import shutil
import time
from dataclasses import dataclass
from functools import partial

from ...condor.ad import Ad
from ...condor.job import Job
from ...condor.quoting import quote
from ...condor.site import Site, read_site, site_path
from ...linux.procfs import Proc
from ...settings import kinds
from ...settings.common import LOG_FILES, POST_MORTEM, WATCHDOG
from ...settings.paths import Unset, expand_variables, words_of
from ...settings.spec import PREFIX, Options
from ...tick.options import TABLE, read_options, reads_output
from ..terminal import CommandError
from .tee import Tap, find_taps


@dataclass
class Plan:
    command: list[str]
    job: Job
    options: Options
    environment: dict[str, str]  # the command's
    taps: list[Tap]  # the outputs to be copied, if the patterns need that
    in_job: bool
    flags: argparse.Namespace
    workspace: str


def make_plan(arguments: argparse.Namespace, workspace: str) -> Plan:
    command = _command(arguments)
    environment = Proc().environment("self")  # Python adds LC_CTYPE to its own
    own_ad = _ad_of_surrounding_job()
    ad = own_ad or Ad.parse(f'MyType = "Job"\nJobStatus = 2\nJobCurrentStartDate = {int(time.time())}'.encode())
    if arguments.submit:
        from ..submit_file import describe, read_lines

        described = describe(read_lines(arguments.submit), arguments.submit)[0].ad
        for name in described.names():
            if name.lower().startswith(PREFIX.lower()) or ad.text(name) is None:
                ad.set(name, described.text(name) or "")
    _add_flags(arguments, ad)
    if own_ad is None and (mistakes := read_options(ad, Site()).mistakes):  # in a job they go to its Problem
        raise CommandError("; ".join(mistakes), 2)
    options = read_options(ad, read_site(site_path(), ad))

    job = Job(ad, environment if own_ad else {"_CONDOR_SCRATCH_DIR": workspace})
    job.route, job.interval, job.is_killed_when_stuck = "run", arguments.interval, arguments.kill
    job.out_of_sight, job.container = "", False  # we are where the payload is
    job.exited = job.killed = job.suspended = False  # the ad may tell of an earlier run
    job.iwd = os.getcwd()
    streams = [os.path.realpath(f"/proc/self/fd/{descriptor}") for descriptor in (1, 2)]
    taps, may_need_dump = [], arguments.kill and os.path.basename(command[0]) == "java"
    if own_ad:
        job.outputs = list(dict.fromkeys(filter(os.path.isfile, streams)))
        job.output_hidden = not all(map(os.path.isfile, streams))
        job.home = job.home or workspace
    else:
        if ((reads_output(options) or options[POST_MORTEM]) and not options[LOG_FILES]) or may_need_dump:
            taps = find_taps(workspace)
        job.outputs, job.outputs_fresh = [tap.copy for tap in taps], True
        job.output_hidden = sum(len(tap.streams) for tap in taps) < 2
        job.node, job.shared_files = None, streams  # our own report goes there, and is no sign of life
        environment["_CONDOR_SCRATCH_DIR"] = workspace
        _refuse_unset_variables(options, environment)
    # As the starter does, so that the command's orphans can be recognised.
    environment[f"_CONDOR_ANCESTOR_{os.getpid()}"] = f"{os.getpid()}:{int(time.time())}:0"
    if arguments.record:
        with open(arguments.record, "ab", opener=partial(os.open, mode=0o600)):  # a bad name must not cost a run
            job.shared_files = [*job.shared_files, os.path.realpath(arguments.record)]
    return Plan(command, job, options, environment, taps, own_ad is not None, arguments, workspace)


def _command(arguments: argparse.Namespace) -> list[str]:
    words: list[str] = arguments.command
    command = words[1:] if words[:1] == ["--"] else words
    if not command:
        raise CommandError("run needs a command, as in: condor_watchdog run --timeout 30s -- ./simulate", 2)
    if "--" in words[1:] and words[0] != "--" and not shutil.which(words[0]):
        why = "a flag takes one word, so put quotes around a value with blanks or braces, and commas between names"
        raise CommandError(f"{words[0]} stands before the -- and is no command: {why}", 2)
    return command


def _refuse_unset_variables(options: Options, environment: dict[str, str]) -> None:
    """Refuses one only at the start of a name: further on, a `$` may belong to a file that the command will make."""
    for setting in (each for each in options.values if each.kind is kinds.PATHS):
        for word in (word for name in options[setting] for word in words_of(name) if word.startswith("$")):
            first = word.partition("/")[0]
            try:
                expand_variables(first, {"PWD": os.getcwd(), **environment})
            except Unset as unset:
                if not os.path.lexists(first):
                    raise CommandError(f"{setting.flag} {word}: {unset} is not set", 2) from None


def _ad_of_surrounding_job() -> Ad | None:
    try:
        with open(os.environ["_CONDOR_JOB_AD"], "rb") as file:
            return Ad.parse(file.read())
    except (KeyError, OSError):
        return None


def _add_flags(arguments: argparse.Namespace, ad: Ad) -> None:
    for setting in TABLE:
        if setting is not WATCHDOG and (given := getattr(arguments, setting.name)):
            value = ",".join(given) if setting.kind is kinds.PATHS else given[-1]
            try:
                setting.parse(value)
            except ValueError as why:
                raise CommandError(f"{setting.flag} {value} {why}", 2) from None
            ad.set(setting.name, quote(value))
            ad.set(PREFIX, "true")
