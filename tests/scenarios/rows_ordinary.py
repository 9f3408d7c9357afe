"""Database clients, retries, monitors and other ordinary jobs, each beside its twin, under `WatchdogTimeout`."""

import sys

from .rows import ONE_TIMEOUT, Case, Row
from .rows_paced import fine, slow
from .rows_reasons import PID, at, needing
from .rows_spin import Begun
from .staging import SilentServer
from .staging_paced import OverTls, Service
from .staging_servers import Postgres, PostgresOverTcp, Redis, UnixService, require


def hung(command, rule, reason, staging="", more=(), **results):
    return Case(command, {rule: {**ONE_TIMEOUT, **dict(more)}}, reason, staging, results, is_paced=True)


def begun_with(name):
    class BegunWithPackage(Begun):
        def command(self, text, build_folder):
            require(name)

    return BegunWithPackage


class WithPython(SilentServer):
    def __init__(self, job):
        super().__init__(job)
        self.words["python"] = sys.executable


class WithSnakemake(begun_with("snakemake"), WithPython):
    pass


class SavingElsewhere(OverTls):
    def __init__(self, job):
        super().__init__(job)
        self.through.append(f"ELSEWHERE={job.folder / 'results.txt'}")


def over_both(*commands):
    return [fine(command, stage) for command in commands for stage in (Service, OverTls)]


HEALTHY = [
    Row("Gets rows over a Unix socket", fine("unix_client.py {socket} rows", UnixService)),
    slow("`psql` over a Unix socket", fine("psql_steps.sh 20 -q", Postgres), fine("psql_steps.sh 20", Postgres)),
    slow("`psql` over TCP", fine("psql_steps.sh 45 -q", PostgresOverTcp), fine("psql_steps.sh 45", PostgresOverTcp)),
    slow("A Redis worker over a Unix socket", fine("redis_client.py {socket} tasks", Redis)),
    slow("`requests`: each step prints the same line", *over_both("uses_requests.py same_line")),
    slow(
        "`requests`: ten pages, and then a rate limit",
        *over_both("uses_requests.py rate_limited", "uses_requests.py rate_limited anew"),
    ),
    slow(
        "`requests`: a new connection every 10 or 60 s",
        *(fine(f"uses_requests.py asks_every {seconds} anew", Service) for seconds in (10, 60)),
    ),
    slow(
        "`requests`: repeats a warning, and saves out of sight",
        fine("uses_requests.py retries_and_saves anew", SavingElsewhere),
    ),
    Row("A growing bar of `#`, or a count of tries", fine("looks_repeated.py bar"), fine("looks_repeated.py tried")),
    slow("GNU parallel with slow tasks", fine("under_parallel.sh 40", needing("parallel"))),
    slow("`aria2c` on a slow server", fine("aria2_download.sh trickle", Service)),
    slow(
        "Works beside a monitor, or runs only that",
        *map(fine, ["beside_a_monitor.sh vmstat works", "beside_a_monitor.sh alone"]),
        fine("beside_wandb.py works", begun_with("wandb")),
    ),
]

STUCK = [
    Row(
        "A server on a Unix socket never answers",
        *(
            hung(f"unix_client.py {{socket}} {how}", "stall", "hear from {socket}", UnixService, WaitsFor="^{socket}$")
            for how in ("hang", "hang 5")
        ),
    ),
    slow(
        "`psql`, psycopg or a Redis worker gets no answer",
        hung("psql_steps.sh 86400", "stall", "psql .* hear from", Postgres, WaitsFor=r"/\.s\.PGSQL\.5432$"),
        hung("psql_steps.sh 86400", "stall", "psql .* hear from", PostgresOverTcp, WaitsFor=r"^127\.0\.0\.1:5432$"),
        hung("everyday.py psycopg_queries 86400", "stall", "hear from", Postgres, Cause="silent peer"),
        hung("redis_client.py {socket} nothing", "stall", "hear from {socket}", Redis),
    ),
    slow(
        "A task hangs under GNU parallel",
        *(hung(f"under_parallel.sh 86400{it}", "stall", "sleep", needing("parallel")) for it in ("", " /dev/shm")),
    ),
    slow(
        "`requests` retries over HTTPS",
        *(hung(f"uses_requests.py {how}", "idle", "repeats itself", OverTls) for how in ("retries", "retries anew")),
    ),
    slow("Node retries", hung("fetches.mjs busy", "idle", "repeats itself", Service)),
    slow("`aria2c` on a server that stalls", hung("aria2_download.sh stall", "idle", "repeats itself", Service)),
    slow(
        "A hang beside `vmstat` or `top`",
        *(hung(f"beside_a_monitor.sh {it}", "stall", f"sleep {PID} sleeps") for it in ("vmstat", "to_stdout", "top")),
    ),
    Row(
        "A hang beside a loop around `ps`, with `WatchdogIgnore`",
        hung("beside_a_monitor.sh ps", "stall", "beside_a_monitor", more={"Ignore": "memory.log"}),
    ),
    slow(
        "A hang beside offline wandb",
        hung("beside_wandb.py", "stall", at("beside_wandb.py", "<module>", "Event()"), begun_with("wandb")),
    ),
    Row("One line, 20 times a second", *(hung(f"repeats_fast.py {it}", "idle", "repeats") for it in (81, 231, 2000))),
    slow(
        "polars or OpenMP after a fork",
        hung("threads_after_fork.py", "stall", "a fork does not copy threads", needing("polars"), Cause="^fork$"),
        hung("team_after_fork.sh", "stall", "a fork does not copy threads", Begun, Cause="^fork$"),
    ),
    slow(
        "`pip` hangs in a script",
        hung("pip_hangs.sh {python} {port}", "stall", r"at pip_hangs\.sh:2, ", WithPython, Where=r"^pip_hangs\.sh:2$"),
    ),
    slow(
        "Python's `filelock`",
        hung("takes_filelock.py", "stall", r"lock /.*/cache\.lock, which", Cause="^lock$", WaitsFor=r"/cache\.lock$"),
    ),
    slow(
        "`tar` into a `curl` whose peer stalls",
        hung("tar_into_curl.sh", "stall", r"curl .* 127\.0\.0\.1:{port}", Service, WaitsFor=":{port}$"),
    ),
    slow("Nobody connects to a Node server", hung("idle_server.js", "stall", "port 8321, and nobody connects")),
    slow(
        "A Snakemake rule hangs",
        hung("snakemake_step.sh {python}", "stall", "at Snakefile in ", WithSnakemake, Where="^Snakefile in "),
    ),
]
