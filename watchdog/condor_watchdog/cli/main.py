"""The `condor_watchdog` command: its words and flags. Each command's file is imported only when it is called."""

from __future__ import annotations

import argparse
import os
import re
import sys
from importlib import import_module

from .. import __version__
from ..settings import kinds, values
from ..settings.common import WATCHDOG
from ..text import error_text
from ..tick.options import TABLE
from .terminal import CommandError, complain

_ABOUT = """\
Finds hung HTCondor jobs and says what they were waiting for. In a submit file:

  WatchdogTimeout = 1h
  WatchdogAction  = hold

Where the access point lacks the watchdog's config file, write instead:

  +WatchdogTimeout     = "1h"
  periodic_hold        = ChirpWatchdogStuck
  periodic_hold_reason = ChirpWatchdogReason
"""
_JOB_HELP = "a job (12.0), a cluster (12), or a DAGMan job for its nodes"
_MODULES = {
    "run": "cli.run.command",
    "check": "cli.check.command",
    "status": "cli.queue.status",
    "why": "cli.queue.why",
    "summary": "cli.queue.summary",
    "spare": "cli.queue.spare",
    "install": "cli.admin.install",
    "uninstall": "cli.admin.uninstall",
    "doctor": "cli.admin.doctor",
}


def main() -> int:
    parser = build_parser()
    arguments = parser.parse_args()
    if arguments.name is None:
        parser.print_help(sys.stderr)
        return 2
    try:
        status: int = import_module(f"condor_watchdog.{_MODULES[arguments.name]}").main(arguments)
        if sys.stdout:
            sys.stdout.flush()
        return status
    except CommandError as error:
        complain(str(error))
        return error.status
    except ModuleNotFoundError as error:  # the one-file release has no libraries
        complain(f"{arguments.name} needs the Python library {error.name}, which is missing here")
        return 1
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 1
    except OSError as error:
        complain(f"{error.filename}: {error_text(error)}" if error.filename else error_text(error))
        return 1
    except KeyboardInterrupt:
        return 130


def build_parser() -> argparse.ArgumentParser:
    as_written = argparse.RawDescriptionHelpFormatter
    statuses = "Exit status: 0 success, 1 a finding or failure, 2 a wrong call."
    parser = argparse.ArgumentParser("condor_watchdog", description=_ABOUT, epilog=statuses, formatter_class=as_written)
    parser.add_argument("--version", "-version", action="version", version=f"condor_watchdog {__version__}")
    commands = parser.add_subparsers(dest="name", metavar="COMMAND")

    def command(name: str, summary: str, *examples: str) -> argparse.ArgumentParser:
        epilog = "examples:\n" + "\n".join(f"  condor_watchdog {name} {example}".rstrip() for example in examples)
        description = summary[0].upper() + summary[1:] + "."
        # No abbreviations: they would break whenever a flag is added.
        return commands.add_parser(
            name, help=summary, description=description, epilog=epilog, formatter_class=as_written, allow_abbrev=False
        )

    runs = "--timeout 30s -- ./simulate", "--submit job.sub --kill -- ./simulate"
    _add_run_flags(command("run", "run a command and watch it, with or without HTCondor", *runs))
    checks = "job.sub", "job.sub --log job.out", "workflow.dag"
    check = command("check", "find mistakes in a submit file's watchdog settings and policy", *checks)
    check.add_argument("file", metavar="FILE", help="the submit file, or a DAG file for its nodes")
    check.add_argument("--log", metavar="FILE", help="also try the patterns on this log")
    status = command("status", "list your watched jobs, stuck ones first", "", "12 13.0", "-allusers --history --json")
    status.add_argument("jobs", metavar="JOB|OWNER", nargs="*", type=_job_or_owner, help=f"{_JOB_HELP}; or an owner")
    status.add_argument("-allusers", "--allusers", action="store_true", help="everyone's jobs")
    status.add_argument("--history", "-history", action="store_true", help="jobs that have left the queue")
    status.add_argument("--json", "-json", action="store_true", help="a list of objects, for scripts")
    why = command("why", "show what to do about a job, and the evidence", "12.0", "12.0 --stacks", "12 13")
    why.add_argument("jobs", metavar="JOB", nargs="+", type=_job_id, help=_JOB_HELP)
    why.add_argument("--stacks", "-stacks", action="store_true", help="all details, with the whole post-mortem")
    summaries = "", "--since 7d -constraint 'Owner == \"ada\"' --json"
    summary = command("summary", "count what the watchdog has found, and suggest a timeout", *summaries)
    summary.add_argument(
        "--since", "-since", type=_time, default=30 * 86400.0, metavar="TIME", help="how far back (default 30d)"
    )
    form = summary.add_mutually_exclusive_group()
    form.add_argument("--json", "-json", action="store_true", help="one object, for scripts")
    form.add_argument("--prometheus", "-prometheus", action="store_true", help="for node_exporter's textfile collector")
    for each in (status, summary):
        each.add_argument("-constraint", "--constraint", action="append", metavar="EXPR", help="only these jobs")
        each.add_argument(
            "-global", "--global", dest="every_schedd", action="store_true", help="ask every schedd of the pool"
        )
    spare = command("spare", "let no verdict hold these jobs, running ones included", "12.0", "12 13.4")
    spare.add_argument("jobs", metavar="JOB", nargs="+", type=_job_id, help=_JOB_HELP)
    for each in (status, why, summary, spare):
        each.add_argument("-name", "--name", dest="schedd", metavar="SCHEDD", help="ask this schedd")
        each.add_argument("-pool", "--pool", metavar="HOST", help="find the schedd through this collector")
    install = command("install", "put the config in place and reconfigure HTCondor", "--dry-run", "--role execute")
    install.add_argument(
        "--role", action="append", choices=("execute", "access"), help="default: the roles that this machine runs"
    )
    install.add_argument(
        "--via", choices=("hook", "sweep"), help="what starts a tick (default: hook from HTCondor 24.9, else sweep)"
    )
    uninstall = command("uninstall", "take the config out again and reconfigure HTCondor", "")
    for each in (install, uninstall):
        each.add_argument("--dry-run", action="store_true", help="show the changes and make none")
    command("doctor", "check that the watchdog will work on this machine", "")
    return parser


def _add_run_flags(run: argparse.ArgumentParser) -> None:
    run.usage = "condor_watchdog run [OPTION ...] [SETTING ...] -- COMMAND ..."
    run.add_argument("--interval", type=_time, default=5.0, metavar="TIME", help="between ticks (default 5s)")
    run.add_argument("--submit", metavar="FILE", help="take the settings from a submit file; flags win")
    run.add_argument("--kill", action="store_true", help="end the command once it is stuck, and exit 124")
    run.add_argument("--verbose", action="store_true", help="print each tick's signs of life and work, and the clocks")
    run.add_argument("--record", metavar="FILE", help="add each tick's observations to this file, with no log text")
    group = run.add_argument_group("settings")
    for setting in (each for each in TABLE if each is not WATCHDOG):
        if setting.kind is kinds.FLAG:
            group.add_argument(setting.flag, dest=setting.name, action="append_const", const="true", help=setting.help)
        else:
            metavar = setting.kind.metavar
            group.add_argument(setting.flag, dest=setting.name, action="append", metavar=metavar, help=setting.help)
    run.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def _time(text: str) -> float:
    try:
        return values.timeout(text)
    except ValueError as why:
        raise argparse.ArgumentTypeError(f"{text!r} {why}") from None


def _job_or_owner(text: str) -> tuple[int, int | None] | str:
    is_owner = re.fullmatch(r"\w[\w.@-]*", text) and not re.fullmatch(r"[0-9]+(\..*)?", text)
    return text.partition("@")[0] if is_owner else _job_id(text)


def _job_id(text: str) -> tuple[int, int | None]:
    found = re.fullmatch(r"([0-9]{1,10})(?:\.([0-9]{1,10})?)?", text)
    if not found:
        raise argparse.ArgumentTypeError(f"{text!r} is no job: write 12 or 12.0")
    return int(found[1]), int(found[2]) if found[2] else None
